"""Reading and decoding video, and optical flow."""
