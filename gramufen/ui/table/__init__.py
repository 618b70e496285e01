"""The Many posts tab."""
