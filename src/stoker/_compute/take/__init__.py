"""Taking elements by index."""
