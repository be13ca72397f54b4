"""The operators that conditionals are made of."""
