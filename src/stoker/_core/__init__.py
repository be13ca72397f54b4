"""What every layer shares: declarations, the binder, batches, plans, random numbers and errors."""
