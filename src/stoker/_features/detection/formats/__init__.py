"""COCO's annotations: as JSON, and preprocessed."""
