"""Lets a PyTorch data set use a pipeline as its transform."""

from stoker.plugin.pytorch.experimental.proxy._data_loader import DataLoader
from stoker.plugin.pytorch.experimental.proxy._server import DALIServer

__all__ = ["DALIServer", "DataLoader"]
