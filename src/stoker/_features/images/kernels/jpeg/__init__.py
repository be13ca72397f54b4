"""A JPEG decoder that computes only a region, and equals libjpeg-turbo bit for bit."""
