"""`stoker.DataLoader`: PyTorch's DataLoader, with the work on pixels left to our engine.

A batch reaches the engine as a parcel: its samples with slots in place of their images, and the
work that fills those. `known_sets.py` makes parcels without running the data set. Otherwise
PyTorch's workers run it (`fetching.py`), and its calls of transforms are deferred (`deferring.py`).
"""

from stoker._util.lazy import needing

with needing("stoker.DataLoader", "torch"):
    import torch  # noqa: F401
