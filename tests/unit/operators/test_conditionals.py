"""Conditionals give each sample what plain Python would give it."""

import linecache

import numpy as np
import pytest
from support import class_folders, picture, samples

import stoker
from stoker import PipelineError, fn, pipeline_def, types
from stoker.pipeline import do_not_convert

VALUES = np.int32([0, 5, 2, 0, 7, 3])


def run(graph, data=VALUES, layout=None, **options):
    @pipeline_def(batch_size=len(data), num_threads=2, seed=3, enable_conditionals=True)
    def definition():
        return graph(fn.external_source(lambda: data, layout=layout))

    return samples(definition(**options).run()[0])


def chain(x):
    if x > 4:
        y = x + 1
        if x > 6:
            y *= 2
    elif x and not x > 2:
        y = 100
    else:
        y = -x
    return y


def early_return(x):
    if x > 4:
        return x
    y = x + 10
    if not x:
        return y
    return y * 2


def loops(x):
    for step in range(9):
        if step == 3:
            break
        if x > 4:
            continue
        x = x + 2
    return x


def containers(x):
    held = {"a": x}
    if x > 2:
        held["a"] += 1
        pair = (x, [1, "same"])
    else:
        pair = (x * 3, [2, "same"])
    return held["a"] + pair[0] * pair[1][0]


def closure(x):
    def bump():
        nonlocal x
        x = x + 1

    if x > 2 or x == 0:
        bump()
    return x


class Base:
    def __call__(self, x):
        return x + 1 if x else x - 1


class Derived(Base):
    def __call__(self, x):
        self.__kept = x
        if x < 6:
            self.__kept = super().__call__(x) if x < 4 else 50
        return self.__kept


PROGRAMS = [chain, early_return, loops, containers, closure, Derived(), lambda x: x or 9]


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("data", [VALUES, VALUES * 0, VALUES + 9], ids=["mixed", "none", "all"])
def test_each_sample_follows_python(program, data):
    assert [value.item() for value in run(program, data)] == [program(int(x)) for x in data]


def test_source_is_found_in_a_notebook(monkeypatch):
    source = "def cell(x):\n    return 1 if x else 2\n"
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, source.splitlines(True), "<cell>"))
    exec(compile(source, "<cell>", "exec"), scope := {})
    assert run(scope["cell"]) == [2, 1, 1, 2, 1, 1]


def test_draws_and_readers_do_not_depend_on_the_split(tmp_path):
    class_folders(tmp_path)

    def noisy():
        return fn.readers.file(file_root=tmp_path)[1][0] + fn.random.uniform()

    whole = run(lambda x: noisy())
    assert run(lambda x: noisy() if x else 0.0) == list(np.where(VALUES, whole, 0))


def test_images_are_split_and_merged_on_the_gpu(gpu):
    images = [picture(4 + i, 9, seed=i) for i in range(4)]

    def graph(x):
        return (fn.flip(x.gpu()) if x.shape()[0] > 5 else x.gpu()).cpu()

    for index, found in enumerate(run(graph, images, "HWC")):
        np.testing.assert_array_equal(found, images[index][:, :: -1 if index > 1 else 1])


def test_an_error_names_the_sample_in_the_whole_batch(tmp_path):
    paths = class_folders(tmp_path, 6)
    for index in (0, 4):
        paths[index].write_bytes(b"no image")

    def graph(x):
        files, _ = fn.readers.file(file_root=tmp_path)
        if x:
            fn.decoders.image(files, preserve=True)
        return x

    with pytest.raises(PipelineError, match=r"test_conditionals.py.*sample 4 \(.*004.jpg"):
        run(graph)


def one_sided(x):
    if x:
        y = x
    return y


def breaks(x):
    for _ in range(2):
        if x:
            break
    return x


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (one_sided, "`y` is set in only one branch"),
        (breaks, "`break` cannot leave"),
        (lambda x: x if x else fn.cast(x, dtype=types.FLOAT), "one type, rank and layout"),
        (lambda x: 1 if fn.random.coin_flip(shape=[2]) else 2, "must be a scalar"),
        (do_not_convert(lambda x: 1 if x else 2), "enable_conditionals"),
    ],
)
def test_misuse_is_explained(graph, message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        run(graph)


def test_a_file_edited_after_import_does_not_change_what_runs(tmp_path):
    text = "def double(x, on):\n    assert on\n    return x * 2 if on else x\n"
    (path := tmp_path / "steps.py").write_text(text.replace("2", "3"))
    exec(compile(text, str(path), "exec"), namespace := {"__name__": "steps"})
    np.testing.assert_array_equal(run(lambda x: namespace["double"](x, True)), VALUES * 2)


def test_a_helper_that_branches_on_its_own_local_within_a_branch():
    def helper(x):
        x = x + 1
        if x > 3:
            x = x * 10
        return x

    @stoker.pipeline_def(batch_size=4, num_threads=1, enable_conditionals=True)
    def graph():
        x = fn.external_source([np.arange(4, dtype=np.int32)])
        if x > 1:
            x = helper(x)
        return x

    assert graph().run()[0].as_array().tolist() == [0, 1, 3, 40]
