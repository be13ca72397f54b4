"""Goes on the path of child processes. Nothing here may import stoker until it is asked for."""
