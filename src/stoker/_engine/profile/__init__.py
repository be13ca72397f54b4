"""The profiler: what is counted as batches are made, and what is made of the counts."""
