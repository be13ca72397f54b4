"""Reading ranges of archives, and finding the parts of their records."""
