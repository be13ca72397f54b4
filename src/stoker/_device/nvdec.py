"""Decoding video on a GPU's NVDEC, through PyAV and FFmpeg's CUDA acceleration."""

from typing import Any

from stoker._device.driver import NoGpuError, Surface

# PyAV's usual decoder for AV1 is a library that knows no hardware.
_DECODERS = {"libdav1d": "av1", "libaom-av1": "av1"}


class Nvdec:
    def __init__(self, av: Any, device_id: int) -> None:
        if "cuda" not in av.codec.hwaccel.hwdevices_available():
            raise NoGpuError("PyAV's FFmpeg was built without CUDA")
        self._av = av
        # With `is_hw_owned`, frames stay on the device, in the primary context that CuPy uses.
        self._accelerator = av.codec.hwaccel.HWAccel(
            "cuda", str(device_id), allow_software_fallback=False, is_hw_owned=True
        )

    def open(self, software: Any) -> Any:
        name = _DECODERS.get(software.name, software.name)
        codec = self._av.CodecContext.create(name, "r", hwaccel=self._accelerator)
        codec.extradata, codec.options = software.extradata, dict(software.options)
        codec.width, codec.height = software.width, software.height
        codec.reorder_depth, codec.thread_count = software.reorder_depth, 1
        return codec

    def surface(self, frame: Any) -> Surface:
        if frame.format.name != "cuda" or frame.sw_format.name != "nv12":
            raise ValueError("the frame is not NV12 on the device")
        luma, chroma = frame.planes
        return Surface(luma.buffer_ptr, luma.line_size, chroma.buffer_ptr, chroma.line_size, frame)
