"""The strided copy, and the selections and reshapes that are built on it."""
