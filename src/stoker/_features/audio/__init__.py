"""Decoding sound, resampling it, and its spectra."""
