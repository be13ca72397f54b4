"""Videos and their sound, through PyAV, which is imported only when a file is opened."""
