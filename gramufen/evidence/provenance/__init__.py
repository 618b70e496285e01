"""What an image or video file declares about its origin."""
