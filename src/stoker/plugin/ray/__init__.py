"""Computes a pipeline's batches on a Ray cluster."""

try:
    from stoker.plugin.ray._trainer import distribute
except ModuleNotFoundError as error:
    if error.name != "ray":
        raise
    raise ModuleNotFoundError(
        "stoker.plugin.ray needs Ray; install it with `pip install ray`", name="ray"
    ) from None

__all__ = ["distribute"]
