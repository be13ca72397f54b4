"""What every layer shares: schema, binder, ragged batch, random numbers and errors."""
