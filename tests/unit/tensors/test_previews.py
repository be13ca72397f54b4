"""Batches in a notebook."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from support import build, encode, picture

from stoker import fn
from stoker.tensors import TensorListCPU


def pictures(tensors):
    found = re.findall(r"base64,([^\"]+)", tensors._repr_html_())
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(text)))) for text in found]


@pytest.mark.parametrize("layout", ["HWC", "CHW", "FHWC", "CDHW"])
def test_images_are_shown_whatever_their_layout_and_type(layout):
    pixels = picture(20, 30)
    pixels[0, :2, 0] = 0, 255
    frames = np.stack([pixels * 0, pixels, pixels * 0]) if len(layout) == 4 else pixels
    names = "".join(name for name in "FDHWC" if name in layout)
    sample = frames.transpose([names.index(name) for name in layout])
    for values in (sample, (sample - 100.0) / 50):
        [shown] = pictures(TensorListCPU([values], layout))
        np.testing.assert_array_equal(shown, pixels)


def test_other_data_gets_the_summary_alone_and_long_batches_are_cut():
    labels = TensorListCPU(np.arange(4)[:, None])
    assert "num_samples=4" in labels._repr_html_() and not pictures(labels)
    assert len(pictures(TensorListCPU([picture(300, 2, 1)] * 40, "HWC"))) == 16


def test_file_names_stay_text_and_gpu_batches_show_too(gpu, tmp_path):
    (tmp_path / '"><script>.png').write_bytes(encode(picture(5, 5), "PNG").tobytes())
    [images] = build(
        lambda lib: fn.decoders.image(fn.readers.file(file_root=tmp_path)[0], device="mixed")
    ).run()
    assert "&quot;&gt;&lt;script&gt;.png" in images._repr_html_()
    np.testing.assert_array_equal(pictures(images)[0], picture(5, 5))
