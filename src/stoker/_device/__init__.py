"""A GPU's memory, streams and batches. Only `cuda_driver` and `decoding` touch CUDA libraries."""
