"""The Gradio page and what it draws."""
