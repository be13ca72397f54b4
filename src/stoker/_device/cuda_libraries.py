"""The GPU's own image decoders, through nvImageCodec."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from stoker._device.driver import DecodeRequest, DecoderOptions, NoGpuError

_THREADS = 4  # for parsing, and for entropy decoding where the GPU has no engine for it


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
