"""Labels of any type and shape, from arrays and tables."""
