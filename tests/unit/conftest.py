"""Leaves out the tests that need something which this platform lacks. On Linux, that is none."""

import inspect
import re
import sys

import pytest

# What gives a test away, in its name, its source, or the source of its module's helpers.
_LINUX = [
    "/proc/",
    "/dev/(shm|full)",
    "sched_.etaffinity",
    "RLIMIT_AS",
    "cgroup",
    '"cc"',
    "test_portability",
]
_POSIX = [
    *("fork", "mkfifo", "a pipe", r"pipe\.mp4", "symlink", "chmod", "getuid", r"resource\."),
    *("SIG[A-Z]+", "setitimer", "not_utf8", "native_read", "do_not_enter_python"),
    *("test_parallel_sources", "read_as_markup"),  # which has a colon in a folder's name
]
_LACKING = {"linux": [], "win32": _LINUX + _POSIX}.get(sys.platform, _LINUX)


def _text(item):
    source = inspect.getsource(item.function)
    named = [vars(item.module).get(word) for word in set(re.findall(r"\w+", source))]
    helpers = [
        it for it in named if inspect.isfunction(it) and inspect.getmodule(it) is item.module
    ]
    return "\n".join([item.nodeid, source, *map(inspect.getsource, helpers)])


def pytest_runtest_setup(item):
    if _LACKING and (found := re.search("|".join(_LACKING), _text(item))):
        pytest.skip(f"{sys.platform} lacks what it needs: {found[0]}")
