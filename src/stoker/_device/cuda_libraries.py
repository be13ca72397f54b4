"""The GPU's own decoders and file reader: nvImageCodec, kvikio and NVDEC."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from stoker._device.driver import DecodeRequest, DecoderOptions, NoGpuError, ReadRequest, Surface

_THREADS = 4  # for parsing, and for entropy decoding where the GPU has no engine for it

_MOST_OPEN = 64

# PyAV's usual decoder for AV1 is a library that knows no hardware.
_DECODERS = {"libdav1d": "av1", "libaom-av1": "av1"}


@dataclass
class NvImageCodec:
    """A `Decoder` on nvImageCodec: nvJPEG, the hardware JPEG engine, and nvJPEG2000."""

    library: Any
    decoder: Any
    interface: str  # the attribute by which the library is shown a buffer
    on_device: Callable[[], AbstractContextManager[Any]]

    @classmethod
    def on_gpu(
        cls,
        device_id: int,
        options: DecoderOptions,
        on_device: Callable[[], AbstractContextManager[Any]],
    ) -> "NvImageCodec":
        try:
            from nvidia import nvimgcodec

            # No CPU back end: what the GPU refuses is for our own decoder.
            kinds = nvimgcodec.BackendKind
            backends = kinds.HW_GPU_ONLY, kinds.GPU_ONLY, kinds.HYBRID_CPU_GPU
            with on_device():
                decoder = open_decoder(nvimgcodec, device_id, backends, options)
        except (ImportError, OSError, RuntimeError) as error:
            raise NoGpuError(f"nvImageCodec is not usable: {error}") from error
        return cls(nvimgcodec, decoder, "__cuda_array_interface__", on_device)

    def decode(
        self, requests: Sequence[DecodeRequest], colours: str, stream: int
    ) -> tuple[list[bool], object]:
        library, is_grey = self.library, colours == "GRAY"
        space = library.ColorSpec.GRAY if is_grey else library.ColorSpec.SRGB
        order = getattr(library.SampleFormat, "I_Y" if is_grey else f"I_{colours}")
        params = library.DecodeParams(False, space, False, order)
        parsed = {
            index: pair for index, request in enumerate(requests) if (pair := self._parse(request))
        }
        taken = [False] * len(requests)
        if not parsed:
            return taken, None
        with self.on_device():
            buffers = [self._buffer(requests[index], 1 if is_grey else 3) for index in parsed]
            targets = library.as_images(buffers, stream, sample_format=order, color_spec=space)
            regions = [region for _, region in parsed.values()]
            try:
                images = self.decoder.decode(
                    regions, images=targets, params=params, cuda_stream=stream
                )
            except RuntimeError:  # one file's fault can fail the call; the host will find which
                return taken, (parsed, targets)
        for index, image in zip(parsed, images, strict=True):
            taken[index] = image is not None
        return taken, (parsed, targets, images)

    def _parse(self, request: DecodeRequest) -> tuple[Any, Any] | None:
        """Returns code streams for the file and its region; None if the header cannot be read."""
        library = self.library
        try:
            whole = library.CodeStream(request.file)
            bottom, right = request.top + request.height, request.left + request.width
            region = library.Region(request.top, request.left, bottom, right)
            return whole, whole.get_sub_code_stream(region=region)
        except (RuntimeError, ValueError):
            return None

    def _buffer(self, request: DecodeRequest, channels: int) -> object:
        shape = request.height, request.width, channels
        described = {
            "version": 3,
            "data": (request.address, False),
            "shape": shape,
            "typestr": "|u1",
        }
        return SimpleNamespace(**{self.interface: described})


def open_decoder(
    library: Any, device_id: int, kinds: Sequence[Any], options: DecoderOptions
) -> Any:
    # A fixed load, since the adaptive policy would make pixels depend on timing.
    backends = [library.Backend(kind, 1.0, library.LoadHintPolicy.FIXED) for kind in kinds]
    settings = (
        f":fancy_upsampling={int(options.fancy_upsampling)} "
        f"nvjpeg_cuda_decoder:hybrid_huffman_threshold={options.hybrid_huffman_threshold}"
    )
    return library.Decoder(device_id, _THREADS, backends, settings)


@dataclass
class Kvikio:
    """A `FileReader` on kvikio, which reads by GPUDirect Storage."""

    library: Any
    on_device: Callable[[], AbstractContextManager[Any]]

    @classmethod
    def find(cls, on_device: Callable[[], AbstractContextManager[Any]]) -> "Kvikio | None":
        """Returns a reader; None if kvikio is missing, or would copy through the host too."""
        try:
            import kvikio.cufile_driver
            import kvikio.defaults

            with on_device():
                if kvikio.defaults.is_compat_mode_preferred():
                    return None
                is_direct = kvikio.cufile_driver.get("is_gds_available")
        except (ImportError, OSError, RuntimeError):
            return None
        return cls(kvikio, on_device) if is_direct else None

    def read(self, requests: Sequence[ReadRequest]) -> list[bool]:
        results: list[bool] = []
        for first in range(0, len(requests), _MOST_OPEN):
            some = requests[first : first + _MOST_OPEN]
            with self.on_device(), ExitStack() as files:
                reads = [self._start(request, files) for request in some]
                results += map(_is_complete, reads, some)
        return results

    def _start(self, request: ReadRequest, files: ExitStack) -> Any:
        described = {
            "version": 3,
            "data": (request.address, False),
            "shape": (request.size,),
            "typestr": "|u1",
        }
        with suppress(OSError, RuntimeError):  # the host will try, and explain
            if os.path.getsize(request.path) == request.file_size:
                file = files.enter_context(self.library.CuFile(request.path, "r"))
                target = SimpleNamespace(__cuda_array_interface__=described)
                return file.pread(target, request.size, request.offset)
        return None


def _is_complete(read: Any, request: ReadRequest) -> bool:
    try:
        return read is not None and read.get() == request.size
    except (OSError, RuntimeError):
        return False


class Nvdec:
    """A `VideoEngine` on NVDEC, through PyAV."""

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
