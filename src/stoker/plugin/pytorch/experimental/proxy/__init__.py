"""Lets a PyTorch data set use a pipeline as its transform."""

from stoker.plugin.pytorch.experimental.proxy._server import DALIServer, DataLoader

__all__ = ["DALIServer", "DataLoader"]
