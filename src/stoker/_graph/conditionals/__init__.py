"""Turns `if` on per-sample values into splits and merges."""
