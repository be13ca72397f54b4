"""A class has one label in all the readers that are in use, and over all sources of a mix."""

import gc

import numpy as np
import pytest
from data_sets import listed, pipeline_of, read_all, write_coco
from reading import listing, reader, write_files

import stoker
import stoker.dynamic as ndd
from stoker import fn


@pytest.fixture
def folders(tmp_path):
    def make(name, *classes):
        return str(write_files(tmp_path / name, [f"{each}/1.jpg" for each in classes]))

    return make


@pytest.fixture
def train(folders):
    pipe = reader(file_root=folders("train", "cat", "dog", "fox"))
    pipe.build()
    yield pipe
    pipe.close()


def labels(**arguments):
    return [label for _, _, label in listing(**arguments)]


def test_a_set_that_lacks_a_class_needs_class_names(train, folders, tmp_path):
    (tmp_path / "val.csv").write_text("path,label\nval/cat/1.jpg,cat\nval/fox/1.jpg,fox\n")
    root = folders("val", "cat", "fox")
    for arguments in (
        {"file_root": root},
        {"file_root": root, "lazy_init": True},
        {"file_root": root, "dir_filters": "*"},
        {"file_root": root, "files": ["cat/1.jpg", "fox/1.jpg"], "labels": ["cat", "fox"]},
        {"file_list": str(tmp_path / "val.csv"), "label_columns": ["label"]},
    ):
        with pytest.raises(Exception, match=r"'fox' has the label 1 in .* 2 in .*`class_names`"):
            labels(**arguments)
        assert labels(**arguments, class_names=train.class_names()) == [0, 2]


def test_the_smaller_set_may_be_opened_first_and_in_dynamic_mode(folders):
    val = ndd.readers.File(file_root=folders("val", "cat", "fox"))
    val()
    with pytest.raises(stoker.PipelineError, match="`class_names`"):
        labels(file_root=folders("train", "cat", "dog", "fox"))


def test_the_same_classes_in_a_stated_order_must_be_stated_for_both(train, folders):
    with pytest.raises(stoker.PipelineError, match="`class_names`"):
        labels(file_root=folders("val", "cat", "dog", "fox"), class_names=["fox", "dog", "cat"])


def test_numberings_that_are_meant_or_do_not_clash(train, folders):
    assert labels(file_root=folders("train"), dir_filters=["cat", "fox"]) == [0, 1]
    assert labels(file_root=folders("a", "cat", "fox"), class_names=["fox", "cat"]) == [1, 0]
    assert labels(file_root=folders("b", "cat", "dog")) == [0, 1]
    assert labels(file_root=folders("c", "fox", "owl")) == [0, 1]


@pytest.mark.parametrize("fate", ["closed", "dropped", "in a cycle", "failed", "dynamic"])
def test_a_reader_that_is_out_of_use_does_not_count(folders, fate):
    root = folders("train", "cat", "dog", "fox")
    pipe = reader(file_root=root)
    gc.disable()
    try:
        if fate == "failed":
            pipe = stoker.Pipeline(1, 1)
            pipe.set_outputs(*(fn.readers.file(file_root=it)[1] for it in (root, root + "x")))
            with pytest.raises(stoker.PipelineError) as _kept:
                pipe.build()
        elif fate == "dynamic":
            ndd.readers.File(file_root=root)()
        else:
            pipe.run()
        if fate == "closed":
            pipe.close()
        elif fate != "failed":
            pipe.cycle = pipe if fate == "in a cycle" else None
            del pipe
        assert labels(file_root=folders("val", "cat", "fox")) == [0, 1]
    finally:
        gc.enable()


def test_every_column_of_classes_is_checked(folders, tmp_path):
    def table(name, *rows):
        (tmp_path / name).write_text("path,kind,age\n" + "".join(f"a/1.jpg,{r}\n" for r in rows))
        return {"file_list": tmp_path / name, "label_columns": ["kind", "age"]}

    folders(".", "a")
    train = reader(**table("train", "cat,old", "dog,young"))
    train.build()
    val = table("val", "cat,young", "dog,young")
    with pytest.raises(stoker.PipelineError, match=r"`class_names=\{'age'"):
        read_all("readers.file", **val)
    pipe = reader(2, **val, class_names={"age": ["old", "young"]})
    _, kinds, ages = stoker.Pipeline.deserialize(pipe.serialize()).run()
    assert (kinds.as_array().tolist(), ages.as_array().tolist()) == ([[0], [1]], [[1], [1]])


def coco(root, *categories):
    """One image, all of which is a 'van'."""
    van = next(number for number, name in categories if name == "van")
    note = {"bbox": [0, 0, 2, 2], "segmentation": [[0, 0, 2, 0, 2, 2, 0, 2]], "category_id": van}
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 2, "height": 2}],
        "categories": [{"id": number, "name": name} for number, name in categories],
        "annotations": [note | {"image_id": 1}],
    }
    return write_coco(root, document)


def test_coco_categories_in_another_order_or_with_other_ids(tmp_path):
    train = pipeline_of("readers.coco", 1, **coco(tmp_path / "a", (1, "bus"), (2, "van")))
    names = train.class_names()
    turned = coco(tmp_path / "b", (2, "van"), (1, "bus"))
    with pytest.raises(stoker.PipelineError, match="`avoid_class_remapping`"):
        read_all("readers.coco", **turned)
    assert listed(read_all("readers.coco", **turned, avoid_class_remapping=True))[2] == [[2]]
    other = coco(tmp_path / "c", (7, "van")) | {"pixelwise_masks": True}
    with pytest.raises(stoker.PipelineError, match="`class_names`"):
        read_all("readers.coco", **other, avoid_class_remapping=True)
    _, _, [label], [mask] = read_all("readers.coco", **other, class_names=names)
    assert label.tolist() == [2] and (mask == 2).all()


def mixed(*sources, **arguments):
    """The names that the mix gives to its labels, and each file's label."""
    sources = [fn.readers.file(**each) for each in sources]
    names = pipeline_of("readers.mix", 1, sources=sources, **arguments).class_names()
    return names, np.ravel(read_all("readers.mix", sources=sources, **arguments)[1]).tolist()


def test_a_mix_gives_each_class_one_label(folders):
    whole = {"file_root": folders("set", "cat", "dog", "fox")}
    fox, birds = whole | {"dir_filters": "fox"}, {"file_root": folders("birds", "emu", "owl")}
    assert mixed(fox, whole) == (["cat", "dog", "fox"], [2, 0, 1, 2])
    assert mixed(whole, birds) == (["cat", "dog", "emu", "fox", "owl"], [0, 1, 3, 2, 4])
    assert mixed(whole, {"file_root": folders("set") + "/fox"})[1] == [0, 1, 2, 2]
    order = ["fox", "dog", "cat"]
    assert mixed(whole | {"class_names": order}, fox) == (order, [2, 1, 0, 0])
    assert mixed(whole, fox, class_names=order) == (order, [2, 1, 0, 0])


def test_a_mix_whose_labels_are_in_doubt_needs_class_names(folders):
    cat, fox = ({"file_root": folders(name, name)} for name in ("cat", "fox"))
    numbers = cat | {"files": ["cat/1.jpg"], "labels": [1]}
    for sources, expected in (
        ([cat, {"file_root": folders("capital", "Cat")}], [1, 1]),
        ([cat, {"file_root": fox["file_root"] + "/fox"}], [1, 0]),
        ([cat, fox, numbers], [1, 0, 1]),
        ([cat | {"class_names": ["cat"]}, fox], [1, 0]),
    ):
        with pytest.raises(stoker.PipelineError, match="`class_names`"):
            mixed(*sources)
        assert mixed(*sources, class_names=["fox", "cat"])[1] == expected


def test_a_mix_is_checked_against_other_readers(train, folders):
    sources = [{"file_root": folders(name, name)} for name in ("cat", "fox")]
    with pytest.raises(stoker.PipelineError, match="`class_names`"):
        mixed(*sources)
    assert mixed(*sources, class_names=train.class_names())[1] == [0, 2]


def test_a_mix_renumbers_masks_with_their_boxes(tmp_path):
    sets = coco(tmp_path / "a", (1, "bus"), (2, "van")), coco(tmp_path / "b", (1, "van"))
    sources = [fn.readers.coco(**each, pixelwise_masks=True) for each in sets]
    _, _, boxes, masks = read_all("readers.mix", sources=sources)
    assert np.ravel(boxes).tolist() == [2, 2] and (np.array(masks) == 2).all()
