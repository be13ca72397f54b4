"""Planning several batches at once."""
