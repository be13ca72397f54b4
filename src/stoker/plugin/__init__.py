"""Adapters for deep-learning frameworks. Each imports its own framework and no other."""

__all__: list[str] = []
