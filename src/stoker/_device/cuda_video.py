"""Decodes video on NVDEC, through PyAV."""

from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

from stoker._device.driver import NoGpuError, Surface

# PyAV's usual decoder for AV1 is a library that knows no hardware.
_DECODERS = {"libdav1d": "av1", "libaom-av1": "av1"}

# A flush and the file's parameter sets leave these decoders with nothing of an earlier file.
_REUSABLE = ("h264", "hevc", "vp9")
_MOST_IDLE = 16

# A decoder goes by these where only the container describes the colours.
_COLOURS = ("colorspace", "color_range", "color_primaries", "color_trc")


class Nvdec:
    """A `VideoEngine`. Closing a decoder stalls the whole device, so files that are coded alike
    take turns with the same ones.
    """

    def __init__(
        self, av: Any, device_id: int, on_device: Callable[[], AbstractContextManager[Any]]
    ) -> None:
        if "cuda" not in av.codec.hwaccel.hwdevices_available():
            raise NoGpuError("PyAV's FFmpeg was built without CUDA")
        self._av, self._on_device = av, on_device
        # FFmpeg refuses the primary context by that name once CuPy has started it with other
        # flags, but takes whichever context is current. `is_hw_owned` leaves frames on the device.
        self._accelerator = av.codec.hwaccel.HWAccel(
            "cuda",
            str(device_id),
            allow_software_fallback=False,
            options={"primary_ctx": "0", "current_ctx": "1"},
            is_hw_owned=True,
        )
        self._idle: deque[tuple[object, Any]] = deque(maxlen=_MOST_IDLE)

    def open(self, software: Any) -> Any:
        name = _DECODERS.get(software.name, software.name)
        sizes = software.width, software.height, software.reorder_depth
        coding = name, software.extradata, sizes, dict(software.options)
        codec, headers = self._take_idle(coding), None
        if codec is None:
            with self._on_device():
                codec = self._av.CodecContext.create(name, "r", hwaccel=self._accelerator)
            codec.extradata, codec.options = software.extradata, dict(software.options)
            codec.width, codec.height, codec.reorder_depth = sizes
            codec.thread_count = 1
        elif software.extradata:
            headers = self._as_side_data(software.extradata)
        for attribute in _COLOURS:
            setattr(codec, attribute, getattr(software, attribute))
        keep = self._idle.append if name in _REUSABLE else None
        return _Turn(codec, coding, headers, keep, self._on_device)

    def _take_idle(self, coding: object) -> Any:
        for entry in self._idle.copy():
            if entry[0] == coding:
                with suppress(ValueError, IndexError):  # another worker has taken it
                    self._idle.remove(entry)
                    return entry[1]
        return None

    def _as_side_data(self, extradata: bytes) -> Any:
        packets = self._av.packet
        kind = packets.packet_sidedata_type_from_literal("new_extradata")
        # FFmpeg's parsers may read past the end, into padding that it expects to be there.
        side_data = packets.PacketSideData(kind, len(extradata) + 64)
        side_data.update(extradata + bytes(64))
        return side_data

    def surface(self, frame: Any) -> Surface:
        if frame.format.name != "cuda" or frame.sw_format.name != "nv12":
            raise ValueError("the frame is not NV12 on the device")
        luma, chroma = frame.planes
        return Surface(luma.buffer_ptr, luma.line_size, chroma.buffer_ptr, chroma.line_size, frame)


class _Turn:
    """One file's use of a decoder. When it is dropped, a decoder that has not failed is kept."""

    skip_frame = "DEFAULT"

    def __init__(
        self,
        codec: Any,
        coding: object,
        headers: Any,
        keep: Callable[[tuple[object, Any]], None] | None,
        on_device: Callable[[], AbstractContextManager[Any]],
    ) -> None:
        self._codec, self._coding, self._headers = codec, coding, headers
        self._keep, self._on_device = keep, on_device

    def flush_buffers(self) -> None:
        with self._on_device():
            self._codec.flush_buffers()

    def decode(self, packet: Any) -> list[Any]:
        if self._headers is not None and packet is not None:
            # The earlier file's packets may have replaced the parameter sets.
            if not packet.has_sidedata("new_extradata"):
                packet.set_sidedata(self._headers)
            self._headers = None
        self._codec.skip_frame = self.skip_frame
        try:
            with self._on_device():  # FFmpeg allocates, which could break a graph's capture
                return self._codec.decode(packet)
        except EOFError:  # it has been drained already
            raise
        except Exception:
            self._keep = None
            raise

    def __del__(self) -> None:
        if self._keep is not None:
            self._keep((self._coding, self._codec))
