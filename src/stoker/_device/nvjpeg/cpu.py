"""Makes nvJPEG's calls for a whole batch, without the GIL."""

import numpy as np

from stoker._device.driver import ACCEPTED, JPEG_REQUEST, UNPARSED, UNSUPPORTED
from stoker._device.nvjpeg import CALL, CHECK, IMAGE
from stoker._jit.compiling import routine
from stoker._jit.dialect import Record, address_of, record, span, stack_bytes, view
from stoker._jit.foreign_calls import call_for_status

_UPRIGHT = 1  # NVJPEG_ORIENTATION_NORMAL
_IMAGE_WORDS = IMAGE.itemsize // 8
_FIRST_PITCH = _IMAGE_WORDS // 2


def drive_nvjpeg(call_address: int, command: int, unused: int) -> int:
    """Returns the status of the call that failed, or zero."""
    call = record(call_address, CALL)
    return _check(call) if command == CHECK else _decode(call)


@routine
def _describe(call: Record, request: Record, index: int) -> int:
    """Puts a request's region in one of the settings."""
    settings = span(call.settings, index + 1, np.int64)
    status = 0
    if settings[index] == 0:
        status = call_for_status(call.DecodeParamsCreate, call.handle, call.settings + 8 * index)
    own = settings[index]
    if status == 0:
        status = call_for_status(call.DecodeParamsSetExifOrientation, own, _UPRIGHT)
    if status == 0:
        status = call_for_status(call.DecodeParamsSetOutputFormat, own, call.format)
    if status == 0:
        status = call_for_status(
            call.DecodeParamsSetROI, own, request.left, request.top, request.width, request.height
        )
    return status


@routine
def _check(call: Record) -> int:
    requests = span(call.requests, call.count, JPEG_REQUEST)
    verdicts, answer = span(call.verdicts, call.count, np.int64), view(stack_bytes(8), np.int32)
    for index in range(call.count):
        request = requests[index]
        verdicts[index] = UNPARSED
        if call_for_status(
            call.JpegStreamParseHeader, call.handle, request.file, request.size, call.parser
        ):
            continue
        answer[0], status = -1, _describe(call, request, 0)
        if status == 0:
            own, at = span(call.settings, 1, np.int64)[0], address_of(answer)
            status = call_for_status(
                call.DecodeBatchedSupportedEx, call.handle, call.parser, own, at
            )
        # The library answers zero for a file that it does support.
        verdicts[index] = ACCEPTED if status == 0 and answer[0] == 0 else UNSUPPORTED
    return 0


@routine
def _decode(call: Record) -> int:
    count = call.count
    requests = span(call.requests, count, JPEG_REQUEST)
    files, sizes = span(call.files, count, np.int64), span(call.sizes, count, np.int64)
    images = span(call.images, count * _IMAGE_WORDS, np.int64)
    for index in range(count):
        request = requests[index]
        files[index], sizes[index] = request.file, request.size
        images[index * _IMAGE_WORDS] = request.target
        images[index * _IMAGE_WORDS + _FIRST_PITCH] = request.width * call.channels
        status = _describe(call, request, index)
        if status:
            return status
    # This sets the batch's size, and resets a state whose last batch failed.
    status = call_for_status(
        call.DecodeBatchedInitialize, call.handle, call.state, count, 1, call.format
    )
    if status:
        return status
    return call_for_status(
        call.DecodeBatchedEx,
        call.handle,
        call.state,
        call.files,
        call.sizes,
        call.images,
        call.settings,
        call.stream,
    )
