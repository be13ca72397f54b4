"""Sound files: finding the streams in them, and decoding those."""
