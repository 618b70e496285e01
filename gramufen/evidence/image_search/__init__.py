"""Search for earlier appearances of a post's images."""
