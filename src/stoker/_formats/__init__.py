"""File formats and storage. Nothing here knows of operators or of the engine."""
