# Made by `make stubs`. Do not edit.

import builtins
from collections import abc
from typing import Any, Literal

def video(
    *,
    device: Any = ...,
    name: Any = ...,
    affine: builtins.bool | int | None = ...,
    blocking: builtins.bool | int | None = ...,
    bytes_per_sample_hint: int | abc.Sequence[int] | Any | None = ...,
    last_sequence_policy: Literal["partial", "pad"] | None = ...,
    no_copy: builtins.bool | int | None = ...,
    preserve: builtins.bool | int | None = ...,
    sequence_length: int | None,
) -> Any:
    """Cuts each video that is given to `Pipeline.feed_input` into consecutive clips, as FHWC.

    Feed a batch of one file, as a vector of bytes. It is decoded a batch at a time, over as
    many
    runs as that takes. A video's last batch may have fewer clips. A checkpoint that was taken
    after the first run is refused, since it holds no place in a video.

    Parameters
    ----------
    affine : bool, default True
        Has no effect. Threads are never pinned to cores.
    blocking : bool, default False
        Without data, `run` waits for another thread to call `feed_input`.
    bytes_per_sample_hint : int or list of int, default 0
        Has no effect. It tunes DALI's internals.
    last_sequence_policy : 'partial' or 'pad', default partial
        Whether a video's last clip may be shorter, or is filled up with black frames.
    no_copy : bool, default False
        Use the file in place. It must not change until its last clip is out.
    preserve : bool, default False
        Run the operator even if nothing uses its outputs.
    sequence_length : int, required
        The frames in a clip.
    """
