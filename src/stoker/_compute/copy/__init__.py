"""The strided copy, and taking elements by index."""
