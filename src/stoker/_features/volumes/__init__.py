"""Medical volumes: NIfTI files, resampling by their affines, and patches."""
