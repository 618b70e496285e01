"""Groups the posts of a table by claim and image, and ranks the unchecked groups."""
