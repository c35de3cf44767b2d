"""Text to another language."""
