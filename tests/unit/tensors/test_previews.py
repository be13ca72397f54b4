"""Batches in a notebook."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from support import build, class_folders, encode, picture

import stoker
from stoker import dynamic, fn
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


def test_the_range_is_of_the_whole_batch_and_a_dark_image_stays_dark():
    samples = [np.full((3, 9, 9), 0.2, np.float32) for _ in range(20)]
    samples[19][0, 0, :2] = 0.75, np.nan
    for batch in TensorListCPU(samples), dynamic.batch(samples, layout="CHW"):
        text = batch._repr_html_()
        assert "values from 0.2 to 0.75" in text and "1 NaN" in text and "(3, 9, 9)" in text
        assert "float32" in text and (pictures(batch)[0] == 51).all()


def previewed(root, **options):
    @stoker.pipeline_def(batch_size=3, num_threads=1, **options)
    def graph():
        files, labels = fn.readers.file(file_root=root, random_shuffle=True)
        images = fn.crop(
            fn.decoders.image(files), crop=[9, 9], crop_pos_x=fn.random.uniform(range=[0, 1])
        )
        return {"image": images, "<label>": labels, "file": files.source_info()}

    return graph()


def test_a_pipeline_shows_its_next_batch_and_keeps_it(tmp_path):
    class_folders(tmp_path / "<b>")
    pipeline, twin = previewed(tmp_path / "<b>", seed=1), previewed(tmp_path / "<b>", seed=1)
    for _ in range(3):
        shown, expected = pictures(pipeline), twin.run()[0].as_array()
        np.testing.assert_array_equal(shown, expected)
        np.testing.assert_array_equal(pipeline.run()[0].as_array(), expected)
    assert "&lt;label&gt;" in (text := pipeline._repr_html_()) and "<label>" not in text


def test_a_loader_shows_its_next_step_within_a_loop_and_between_epochs(tmp_path):
    class_folders(tmp_path, 6)
    loader = stoker.Loader(previewed(tmp_path), seed=4)
    shown, seen = [pictures(loader)], []
    for _ in range(2):
        for step in loader:
            seen.append(step["image"])
            shown.append(pictures(loader))
    twin = stoker.Loader(previewed(tmp_path), seed=4)
    np.testing.assert_array_equal(seen, [step["image"] for _ in range(2) for step in twin])
    np.testing.assert_array_equal(shown[:4], seen)


def test_the_users_code_is_not_called_and_captions_and_errors_stay_text(tmp_path):
    captions = iter([["<script>"] * 4])
    pipeline = build(lambda lib: fn.external_source(captions))
    assert "No preview" in pipeline._repr_html_()
    text = pipeline.run()[0]._repr_html_()
    assert "&lt;script&gt;" in text and "<script>" not in text
    text = previewed(tmp_path / "<script>")._repr_html_()
    assert "No preview" in text and "&lt;script&gt;" in text and "<script>" not in text
