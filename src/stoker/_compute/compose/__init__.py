"""Building tensors: from boxes of others, as one-hot vectors, or at random."""
