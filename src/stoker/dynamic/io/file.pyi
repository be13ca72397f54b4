# Made by `make stubs`. Do not edit.

import builtins
from collections import abc
from typing import Any

def read(
    filepaths: Any,
    /,
    *,
    device: Any = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    dont_use_mmap: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    use_o_direct: builtins.bool | int | None = ...,
    batch_size: int | None = ...,
) -> Any:
    """Reads the file that each sample names. Relative names are taken from the working folder.

    Parameters
    ----------
    filepaths : input
        Each a path or a URL, as a vector of bytes.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    dont_use_mmap : bool, default False
        Has no effect. Files are never mapped into memory.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    use_o_direct : bool, default False
        Has no effect. Files are always read through the system's cache.
    batch_size : int
        Gives a batch even if no input is one. Tensors and constants are repeated for each
        sample.
    device : Device or str
        Where the operator runs; by default, where its inputs are.
    """
