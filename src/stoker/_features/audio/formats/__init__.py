"""Sound files, and the manifests that list them."""
