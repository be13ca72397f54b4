"""A GPU's memory, streams and batches. Only the `cuda_*` modules here touch CUDA libraries."""
