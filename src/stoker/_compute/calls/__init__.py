"""Running code that is not a kernel on the workers."""
