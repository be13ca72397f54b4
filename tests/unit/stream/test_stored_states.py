"""The states that each version has written still open, and carry on as their runs did."""

import json

import pytest
from file_server import serving
from stored_runs import STORED, runs, write_data

from stoker._stream.state import VERSION

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def by_name(tmp_path_factory):
    write_data(root := tmp_path_factory.mktemp("stored"))
    with serving(root) as server:
        yield runs(root, server.url)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("name", runs(None, None))
def test_a_stored_state_carries_on_and_so_does_the_one_saved_after_it(by_name, version, name):
    state, expected = json.loads((STORED / f"states-{version}.json").read_text())[name]
    saved_again, batches = by_name[name](state)
    assert batches == expected
    assert by_name[name](saved_again)[1] == expected
