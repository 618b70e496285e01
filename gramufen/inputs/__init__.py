"""A user's bytes to values. One reader each for text, images and tables, for every caller."""
