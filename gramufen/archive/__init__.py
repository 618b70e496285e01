"""The SQLite file of checked claims and images."""
