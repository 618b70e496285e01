"""What can be looked up about a post or read from its file. It changes no score."""
