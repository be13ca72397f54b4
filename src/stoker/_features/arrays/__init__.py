"""Arrays in files and in bytes: NumPy's formats, FITS, LZ4 and numbers as text."""
