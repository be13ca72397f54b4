"""What Python's operators, `stoker.math` and indexing call."""
