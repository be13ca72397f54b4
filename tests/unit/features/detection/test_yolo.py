"""YOLO's label folders, centre boxes and letterboxing."""

import cv2
import numpy as np
import pytest
from PIL import Image
from support import build, exact, picture, samples, within_levels

import stoker
from stoker import fn

LINES = "0 0.5 0.5 0.2 0.4\n2 0.25 0.75 0.5 0.5\n"
CORNERS = [[0.4, 0.3, 0.6, 0.7], [0, 0.5, 0.5, 1]]


def data_set(root, *texts):
    """Writes an image for each text. None stands for no file."""
    for folder in "images", "labels":
        (root / folder / "train").mkdir(parents=True)
    for number, text in enumerate(texts):
        Image.fromarray(picture(8, 9)).save(root / f"images/train/{number}.jpg")
        if text is not None:
            path = root / f"labels/train/{number}.txt"
            path.write_bytes(text.encode() if isinstance(text, str) else text)
    return root / "images/train"


def read(root, batch_size, options=(), **arguments):
    def graph(_):
        return tuple(fn.readers.yolo(image_root=root, **arguments)[1:])

    return build(graph, batch_size=batch_size, **dict(options))


def test_boxes_classes_and_backgrounds(tmp_path):
    root = data_set(tmp_path, None, LINES, "")
    (tmp_path / "labels/train/classes.txt").write_text("a\nb\nc\n")
    boxes, labels, names, records = map(
        samples, read(root, 3, file_names=True, record_indices=True).run()
    )
    assert [it.shape for it in boxes] == [(0, 4), (2, 4), (0, 4)]
    np.testing.assert_allclose(boxes[1], CORNERS, atol=1e-7)
    assert (labels[1].tolist(), labels[1].dtype) == ([0, 2], np.int32)
    assert (names[1].tobytes(), records[1].tolist()) == (b"1.jpg", [1])
    centres = samples(read(root, 3, bbox_layout="cxcyWH").run()[0])[1]
    np.testing.assert_allclose(centres, np.loadtxt(LINES.splitlines())[:, 1:], atol=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        *(LINES.replace("\n", "\r\n"), LINES.strip(), f"\n# boxes\n{LINES}\n\n"),
        *(LINES.replace(" ", it) for it in ("\t", ",", ", ", ";", "   ")),
        *(LINES.replace(".", ",").replace(" ", it) for it in " ;\t"),
        *(LINES.encode(it) for it in ("utf-8-sig", "utf-16")),
        LINES.replace("2 0.25", "2.0 2.5e-1"),
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    [boxes], [labels] = map(samples, read(data_set(tmp_path, text), 1).run())
    np.testing.assert_allclose(boxes, CORNERS, atol=1e-7)
    assert labels.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.2", "4 values"),
        ("0 0.1 0.1 0.9 0.1 0.5 0.9", "polygons"),
        ("0 120 80 40 40", "from 0 to 1"),
        ("0 nan 0.5 0.1 0.1", "from 0 to 1"),
        ("dog 0.5 0.5 0.2 0.2", "dog"),
        *((f"{it} 0.5 0.5 0.2 0.2", "its class") for it in (-1, 0.5, 3)),
    ],
)
def test_a_bad_line_makes_a_bad_sample(tmp_path, line, cause):
    root, names = data_set(tmp_path, LINES, LINES + line, None), ["a", "b", "c"]
    with pytest.raises(stoker.PipelineError, match=rf"1\.txt.*line 3.*{cause}"):
        read(root, 3, class_names=names).run()
    pipeline = read(root, 3, {"on_error": "drop"}, class_names=names)
    assert [len(it) for it in samples(pipeline.run()[0])] == [2, 0]
    assert pipeline.class_names() == names


def test_labels_that_do_not_match_the_images_are_refused(tmp_path):
    root = data_set(tmp_path, LINES)
    (tmp_path / "labels/train/0.txt").rename(tmp_path / "labels/train/0.jpg.txt")
    with pytest.raises(Exception, match=r"0\.jpg\.txt has no image"):
        read(root, 1).run()


def test_labels_that_are_elsewhere_need_their_root(tmp_path):
    root = data_set(tmp_path, LINES)
    (tmp_path / "labels").rename(tmp_path / "notes")
    with pytest.raises(Exception, match=r"labels.train.*`label_root`"):
        read(root, 1).run()


def test_convert_boxes():
    def graph(_, boxes):
        centres = fn.bbox_convert(boxes, from_layout="xyXY", to_layout="cxcyWH")
        return centres, fn.bbox_convert(centres, from_layout="cxcyWH", to_layout="xyWH")

    [centres], [sized] = map(samples, build(graph, [np.float32([[10, 20, 30, 60]])]).run())
    assert (centres.tolist(), sized.tolist()) == ([[20, 40, 20, 40]], [[10, 20, 20, 40]])


@pytest.mark.parametrize("antialias", [False, True])
def test_letterbox(antialias):
    image, mask = picture(30, 81), np.zeros((30, 81, 1), np.uint8)
    mask[10:20, 27:54] = 5

    def graph(_, images, masks):
        return fn.letterbox(
            images,
            masks,
            size=54,
            boxes=[[27, 10, 54, 20]],
            labels=[7],
            keypoints=[[81, 30]],
            normalized=False,
            antialias=antialias,
            mask_fill_value=255,
            fill_value=[1, 2, 3],
            interp_type="linear",
            bbox_layout="xyXY",
            remove_threshold=0.5,
            output_matrix=True,
        )

    outputs = (samples(it)[0] for it in build(graph, [image], [mask], layout="HWC").run())
    padded, moved, boxes, labels, points, matrix = outputs
    expected = np.full((54, 54, 3), [1, 2, 3], np.uint8)
    resized = Image.fromarray(image).resize((54, 20), Image.BILINEAR)
    expected[17:37] = resized if antialias else cv2.resize(image, (54, 20))
    (exact if antialias else within_levels(1, 0.2))(padded, expected)
    np.testing.assert_allclose(boxes, [[18, 17 + 20 / 3, 36, 17 + 40 / 3]], 1e-6)
    assert (labels.tolist(), points.tolist(), matrix[1, 2]) == ([7], [[54, 37]], 17)
    assert (moved[24:30, 18:36] == 5).all() and (moved == 5).sum() == 6 * 18
    assert (moved[:17] == 255).all() and (moved[37:] == 255).all() and (moved[17:37] < 255).all()
