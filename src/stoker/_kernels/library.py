"""Finds kernels by name, compiling each on first use. Importing this loads no Numba."""

import ctypes
import importlib
import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from stoker._core.stopwatch import COMPILING, switch

_PROTOTYPE = (ctypes.c_int64,) * 4
ReleasingGil = ctypes.CFUNCTYPE(*_PROTOTYPE)
_HoldingGil = ctypes.PYFUNCTYPE(*_PROTOTYPE)

# Kernels read files with POSIX calls. Where there are none, Python reads instead.
CAN_READ_FILES = os.name == "posix"

_MODULES = {
    "control": "driver",
    "call_foreign": "foreign",
    "read_file": "files",
    "read_range": "containers.ranges",
    "find_features": "containers.tfrecord",
    "find_fields": "containers.protobuf",
    "find_payload": "containers.recordio",
    "unpack_numbers": "containers.protobuf",
    "read_jpeg_header": "jpeg.header",
    "decode_jpeg": "jpeg.decode",
    "convert_frame": "video.convert",
    "convert_frame_plainly": "video.convert",
    "draw_windows": "windows",
    "mix_colours": "local.matrix",
    "mix_colours_plainly": "local.matrix",
    "look_up": "local.lookup",
    "look_up_plainly": "local.lookup",
    "count_levels": "local.histogram",
    "map_levels": "local.histogram",
    "slide_window": "local.sliding",
    "slide_window_plainly": "local.window",
    "smooth": "local.smoothing",
    "smooth_plainly": "local.separable",
    "add_noise": "local.noise",
    "add_noise_plainly": "local.noise",
    "mask_grid": "local.masking",
    "mask_grid_plainly": "local.masking",
    "demosaic": "local.bayer",
    "demosaic_plainly": "local.bayer",
    "blend_maps": "local.adaptive",
    "blend_maps_plainly": "local.adaptive",
    "measure_lightness": "local.lightness",
    "measure_lightness_plainly": "local.lightness",
    "relight": "local.lightness",
    "relight_plainly": "local.lightness",
    "compress": "local.distorting",
    "compress_plainly": "local.distortion",
    "expand": "local.distorting",
    "expand_plainly": "local.distortion",
    "copy": "copy",
    "pack": "packing",
    "resample": "resample",
    "evaluate": "expression",
    "warp": "warp.rows",
    "warp_plainly": "warp.plain",
    "compose": "tensors.compose",
    "compose_plainly": "tensors.compose",
    "draw": "tensors.draw",
    "indicate": "tensors.indicate",
    "indicate_plainly": "tensors.indicate",
    "inflate": "tensors.inflate",
    "reduce": "tensors.reduce",
    "reduce_plainly": "tensors.reduce",
    "take": "tensors.take",
    "take_plainly": "tensors.take",
    "transform_points": "boxes.points",
    "transform_points_plainly": "boxes.points",
    "search_crops": "boxes.crops",
    "match_anchors": "boxes.anchors",
    "match_anchors_plainly": "boxes.anchors",
    "encode_boxes": "boxes.anchors",
    "encode_boxes_plainly": "boxes.anchors",
    "encode_labels": "boxes.anchors",
    "encode_labels_plainly": "boxes.anchors",
    "resample_signal": "audio.sinc",
    "resample_signal_plainly": "audio.sinc",
    "transform_frames": "audio.spectrum",
    "project": "audio.projection",
    "project_plainly": "audio.projection",
    "find_sound": "audio.silence",
    "pick_pixel": "segmentation.pixels",
    "pick_object": "segmentation.objects",
    "paint_objects": "segmentation.painting",
    "read_start": "regions",
    "read_region": "regions",
    "copy_plainly": "plain",
    "resample_plainly": "plain",
    "evaluate_plainly": "plain_expression",
}
# The plain definitions that run on a GPU; see `grid`.
GPU_DEFINITIONS = {
    "mix_colours": "local.matrix.mix_pixels",
    "look_up": "local.lookup.look_up_pixels",
    "convert_frame": "video.convert.convert_pixels",
    "count_levels": "local.histogram.count_strips",
    "map_levels": "local.histogram.map_tiles",
    "slide_window": "local.window.slide_elements",
    "smooth": "local.separable.smooth_elements",
    "add_noise": "local.noise.corrupt_pixels",
    "mask_grid": "local.masking.mask_pixels",
    "demosaic": "local.bayer.demosaic_pixels",
    "blend_maps": "local.adaptive.blend_elements",
    "measure_lightness": "local.lightness.measure_pixels",
    "relight": "local.lightness.relight_pixels",
    "compress": "local.distortion.compress_blocks",
    "expand": "local.distortion.expand_pixels",
    "copy": "plain.copy_elements",
    "compose": "tensors.compose.compose_elements",
    "draw": "tensors.draw.draw_elements",
    "indicate": "tensors.indicate.indicate_elements",
    "inflate": "tensors.inflate.inflate_chunks",
    "reduce": "tensors.reduce.reduce_elements",
    "take": "tensors.take.take_elements",
    "resample": "plain.resample_pixels",
    "resample_signal": "audio.sinc.resample_samples",
    "transform_frames": "audio.spectrum.transform_by_phase",
    "project": "audio.projection.project_elements",
    "find_sound": "audio.silence.bound_sound",
    "warp": "warp.plain.warp_pixels",
    "transform_points": "boxes.points.transform_coordinates",
    "claim_anchors": "boxes.anchors.claim_anchors",
    "match_anchors": "boxes.anchors.choose_boxes",
    "encode_boxes": "boxes.anchors.encode_each_box",
    "encode_labels": "boxes.anchors.encode_each_label",
    "evaluate": "plain_expression.evaluate_elements",
}


class Kernel(NamedTuple):
    address: int
    call: Callable[[int, int, int], int]  # keeps the GIL, which could take 5 ms to get back
    code: Any


_loaded: dict[str, Kernel] = {}
_loading: list[int] = []  # the process of each load that is under way


def kernel(name: str) -> Kernel:
    if name not in _loaded:
        code = _load(name)
        # Threads may race to here, and code that one of them is running must not be dropped.
        _loaded.setdefault(name, Kernel(code.address, _HoldingGil(code.address), code))
    return _loaded[name]


def is_loading() -> bool:
    """Whether a thread of this process is importing Numba or holds its compiler."""
    return os.getpid() in _loading


def _load(name: str) -> Any:
    process = os.getpid()
    if set(_loading) - {process}:  # the compiler's locks belong to a thread that is not here
        raise RuntimeError(
            "this process was forked while kernels were being loaded; fork before the first "
            "`run` or after it, or start processes with 'spawn'"
        )
    _loading.append(process)
    outer = switch(COMPILING)
    try:
        from stoker._kernels.cache import stored
        from stoker._kernels.linking import link

        return link(stored(*recipe(name)))
    finally:
        _loading.remove(process)
        switch(outer)


@cache
def gpu_code(name: str, capability: tuple[int, int]) -> bytes:
    """A module for GPUs of that compute capability, with one kernel, called `name`."""
    from stoker._kernels.cache import stored

    return stored(*recipe(name, capability))


def kernel_names() -> list[str]:
    """Those that pipelines use. The plain twins of vectorised kernels are only for tests."""
    lacking = () if CAN_READ_FILES else ("read_file", "read_range", "read_start", "read_region")
    return [name for name in _MODULES if not name.endswith("_plainly") and name not in lacking]


def recipe(name: str, capability: tuple[int, int] | None = None) -> tuple[str, Callable[[], bytes]]:
    """What a kernel's code is kept under and what compiles it, for the CPU or for such GPUs."""
    if capability is not None:
        from stoker._kernels.cuda import assemble, code_name, compile_ptx

        return code_name(name, capability), lambda: assemble(
            compile_ptx(name, capability), capability
        )
    from stoker._kernels.linking import object_code

    module = f"stoker._kernels.{_MODULES[name]}"
    return name, lambda: object_code(getattr(importlib.import_module(module), name))
