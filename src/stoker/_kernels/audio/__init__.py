"""Kernels for signals: resampling, spectra, projections and silence."""
