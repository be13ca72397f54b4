"""Small data sets on disk, and pipelines that read them."""

import os

import stoker


def write_files(root, names):
    """Files that each hold their own name."""
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(name))
    return root


def numbered(root, count):
    """The reader's arguments for `count` files, labelled with their numbers."""
    names = [f"{number}.jpg" for number in range(count)]
    write_files(root, [name for name in names if not (root / name).exists()])
    return {"file_root": str(root), "files": names}


def reader(batch_size=4, lib=stoker, pipeline=None, **arguments):
    """A pipeline of one file reader, named "files". `pipeline` holds its own options."""
    pipe = lib.Pipeline(batch_size, 1, None, **{"seed": 7} | (pipeline or {}))
    with pipe:
        pipe.set_outputs(*lib.fn.readers.file(name="files", **arguments))
    return pipe


def labels(pipe, batches):
    return [label for _ in range(batches) for label in pipe.run()[1].as_array().ravel().tolist()]


def listing(**arguments):
    """Each record's contents, source and label."""
    pipe = reader(1, **arguments)
    runs = [pipe.run() for _ in range(pipe.epoch_size("files"))]
    return [
        (os.fsdecode(files.at(0).tobytes()), files[0].source_info(), label.at(0).item())
        for files, label in runs
    ]


def label_pipeline(batch_size, lib=stoker, pipeline=None, **arguments):
    """As `reader`, with the labels as the only output."""
    pipe = lib.Pipeline(batch_size, 1, None, **{"seed": 7} | (pipeline or {}))
    with pipe:
        pipe.set_outputs(lib.fn.readers.file(name="files", **arguments)[1])
    return pipe


def play(iterator, script):
    """What an iterator gives for each letter: n is `next`, r is `reset` and i is `iter`."""
    seen = []
    for action in script:
        if action == "n":
            step = next(iterator, None)
            seen.append(step and [batch["label"].ravel().tolist() for batch in step])
        else:
            iterator.reset() if action == "r" else iter(iterator)
    return seen
