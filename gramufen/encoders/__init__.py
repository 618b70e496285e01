"""Pretrained networks that map text and images to features."""
