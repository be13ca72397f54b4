"""Separable resampling."""
