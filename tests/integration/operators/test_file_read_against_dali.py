"""`fn.io.file.read`."""

import numpy as np
import pytest
from support import class_folders, compare, run

from stoker import PipelineError


def named(*paths):
    return [np.frombuffer(bytes(path), np.uint8) for path in paths]


def reading(**arguments):
    return lambda lib, paths: lib.fn.io.file.read(paths, **arguments)


@pytest.mark.parametrize("arguments", [{}, {"dont_use_mmap": True, "use_o_direct": False}])
def test_absolute_and_relative_paths(dali, tmp_path, monkeypatch, arguments):
    first, second, _ = class_folders(tmp_path, 3)
    monkeypatch.chdir(tmp_path)
    compare(dali, reading(**arguments), named(first, second.relative_to(tmp_path)))


@pytest.mark.parametrize(
    ("path", "complaint"), [(b"missing", "missing.*No such file"), (b"a\0b", "not a path")]
)
def test_a_bad_path_is_named(path, complaint):
    with pytest.raises(PipelineError, match=complaint):
        run(reading(), named(path))
