"""Separation of a screenshot's post and picture from the app's interface."""
