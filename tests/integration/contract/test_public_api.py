"""No public name or parameter comes, goes or changes by accident."""

import frameworks  # noqa: F401, for its settings
import pytest


def test_the_package_offers_what_the_list_promises():
    for module in "torch", "torchdata", "jax", "clu", "tensorflow", "paddle", "ray":
        pytest.importorskip(module)
    from tools import make_api

    offered, promised = set(make_api.listing()), set(make_api.FILE.read_text("utf-8").splitlines())
    changes = {"gone": sorted(promised - offered), "new": sorted(offered - promised)}
    assert changes == {"gone": [], "new": []}, "if that is intended, run `make api`"
