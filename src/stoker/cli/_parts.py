"""Divides whatever lies at a path into parts that one graph can read and decode."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from stoker import Pipeline, PipelineError, fn, tfrecord, types
from stoker._features.containers.formats import archives, webdataset
from stoker._io import storage
from stoker._io.folders import IMAGE_EXTENSIONS, SOUND_EXTENSIONS, VIDEO_EXTENSIONS
from stoker._io.packed import PathTable
from stoker._io.tables.file_list import read_file_list
from stoker._io.tables.labels import LabelTable

Decode = Callable[[Any], Any]


def _image(files: Any) -> Any:
    return fn.decoders.image(files, dtype=types.UINT8)  # or a deep mask would count as bad


def _sound(files: Any) -> Any:
    return fn.decoders.audio(files)[0]


def _video(files: Any) -> Any:
    return fn.crop(fn.decoders.video(files), crop=[1, 1])  # every frame, but little memory


def _array(files: Any) -> Any:
    return fn.decoders.numpy(files)


_DECODERS: dict[str, Decode] = {
    extension: decode
    for decode, extensions in (
        (_image, IMAGE_EXTENSIONS),
        (_sound, SOUND_EXTENSIONS),
        (_video, VIDEO_EXTENSIONS),
        (_array, "npy"),
    )
    for extension in extensions.split()
}


class Part(NamedTuple):
    name: str
    graph: Callable[[], Any]  # calls one reader, and returns what must be computed
    batch_size: int | None = None


def parts_of(path: str, root: str | None, field: str | None) -> list[Part]:
    if storage.is_file(path):
        parts = _of_container(path, field) or _of_list(path, root, field)
    else:
        names = [name for name in storage.list_files(path) if not _is_hidden(name)]
        parts = _of_files(path, names)
        parts += [part for name in names for part in _of_container(storage.join(path, name), field)]
    if not parts:
        raise ValueError(f"{path} has no samples of any kind that stoker reads")
    return parts


def _is_hidden(name: str) -> bool:
    return "/." in "/" + name.removeprefix("./")


def _extension(location: str) -> str:
    return storage.base_name(location).rpartition(".")[2].lower()


def _batch_size(decode: Decode | None) -> int | None:
    return 1 if decode is _array else None  # arrays of a data set may differ in type and rank


def _of_files(root: str, names: list[str], default: Decode | None = None) -> list[Part]:
    kinds = defaultdict(list)
    for name in names:
        if decode := _DECODERS.get(_extension(name), default):
            kinds[decode].append(storage.join(root, name))

    def graph(decode: Decode) -> Any:
        return decode(fn.readers.file(files=kinds[decode], pad_last_batch=True)[0])

    return [Part(root, partial(graph, decode), _batch_size(decode)) for decode in kinds]


def _of_list(path: str, root: str | None, field: str | None) -> list[Part]:
    root = storage.join(os.getcwd(), storage.parent(path) if root is None else root)
    if _extension(path) in _DECODERS:
        return _of_files(root, [storage.join(os.getcwd(), path)])
    if _extension(path) in ("json", "jsonl"):
        with storage.open_file(path) as file:
            is_manifest = b"audio_filepath" in file.read(1 << 16).replace(b"\0", b"")
        if is_manifest:
            return [Part(path, lambda: fn.readers.nemo_asr(manifest_filepaths=path)[0])]
    if _extension(path) == "json":
        coco = partial(fn.readers.coco, file_root=root, annotations_file=path)
        return [Part(path, lambda: _image(coco()[0]))]
    names = _listed_names(path, root, field)
    return _of_files(root, [names[record] for record in range(len(names))], _image)


def _listed_names(path: str, root: str, field: str | None) -> PathTable:
    if field is not None:
        return LabelTable(path, root, "", field, []).names
    try:
        return read_file_list(path, root)[0]
    except ValueError as error:
        raise ValueError(
            f"{error}. To check such a table, give the title of its file names as `--field`"
        ) from None


def _of_container(path: str, field: str | None) -> list[Part]:
    kinds = storage.base_name(path).lower().replace("-", ".").split(".")[1:]
    if {"tar", "tgz"} & {*kinds} and kinds[-1] in ("tar", "tgz", "gz", "bz2", "xz", "zst"):
        return list(_of_tar(path))
    if kinds[-1:] in (["idx"], ["index"], ["txt"], ["json"]):
        return []
    if {"tfrecord", "tfrecords", "tfrec"} & {*kinds} or (kinds[-2:-1] == ["of"]):
        name = field or "image/encoded"
        features = {name: tfrecord.FixedLenFeature((), tfrecord.string, "")}
        return [Part(path, lambda: _image(fn.readers.tfrecord(path=path, features=features)[name]))]
    if kinds[-1:] == ["rec"]:
        return [Part(path, lambda: _image(fn.readers.mxnet(path=path)[0]))]
    if kinds[-1:] == ["parquet"]:
        decode = _sound if field == "audio" else _image
        return [
            Part(path, lambda: decode(fn.readers.parquet(files=path, columns=field or "image")))
        ]
    if kinds[-1:] == ["mdb"] and not storage.base_name(path).endswith("lock.mdb"):
        return [_of_database(path)]
    return []


def _of_tar(path: str) -> Iterator[Part]:
    def graph(extension: str, decode: Decode | None) -> Any:
        files = fn.readers.webdataset(paths=path, ext=extension, missing_component_behavior="skip")
        return files if decode is None else decode(files)

    try:
        [archive] = archives.open_archives(webdataset.FORMAT, [storage.join(os.getcwd(), path)])
    except (ValueError, OSError):
        yield Part(path, partial(graph, "any", None))  # which fails alike, and is reported
        return
    extensions = webdataset.MemberNames(archive.arrays).extensions
    decodable = [name for name in extensions if _extension(name) in _DECODERS]
    for extension in decodable or extensions[:1]:
        decode = _DECODERS.get(_extension(extension))
        yield Part(path, partial(graph, extension, decode), _batch_size(decode))


def _of_database(path: str) -> Part:
    """Returns the part for an LMDB. Its first record tells Caffe from Caffe2, files from pixels."""
    for reader in (fn.readers.caffe2, fn.readers.caffe):
        with Pipeline(1, 1) as pipeline:
            pipeline.set_outputs(reader(path=path)[0])
        try:
            first = pipeline.run()[0].at(0)
        except PipelineError:
            continue
        if first.size:
            decode: Decode = _image if first.ndim == 1 else fn.copy
            return Part(path, partial(lambda read, then: then(read(path=path)[0]), reader, decode))
    return Part(path, lambda: _image(fn.readers.caffe(path=path)[0]))
