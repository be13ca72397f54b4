"""Operators that read, decode and analyse video."""
