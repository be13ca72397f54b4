"""Storage, listings of data sets, text tables, the index cache and limits."""
