"""Fuzzers for every parser that stoker has, and for the operators. `make fuzz` runs them.

A target is a function of a seeded generator and an empty folder. It makes one damaged input, gives
it to stoker as a user would, and checks the result against a reference where there is one.
"""

TARGETS = {
    "tfrecord": "archives",
    "recordio": "archives",
    "tar": "archives",
    "lmdb": "archives",
    "indexes": "archives",
    "npy": "arrays",
    "lz4": "arrays",
    "lists": "texts",
    "checkpoints": "saved",
    "pipelines": "saved",
    "jpeg": "images",
    "images": "images",
    "operators": "operators",
}
