"""The effect of each word and image region on the score."""
