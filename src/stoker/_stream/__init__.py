"""The stream of samples: which record comes where, on which rank, and how that is saved."""
