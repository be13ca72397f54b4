"""A folder for the path of child processes. Nothing here may import stoker before its use."""
