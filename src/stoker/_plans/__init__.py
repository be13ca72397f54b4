"""Deferred results, one class for each kernel family, and the rules that rewrite them."""
