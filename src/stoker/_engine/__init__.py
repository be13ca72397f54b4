"""Runs graphs: planning, workers, prefetching, memory and checkpoints."""
