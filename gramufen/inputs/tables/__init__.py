"""Tables of posts, as people save them and tools export them."""
