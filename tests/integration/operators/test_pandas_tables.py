"""pandas' columns and tables as data sets."""

import pandas as pd
import pytest
from support import build

from stoker import fn

TABLE = pd.DataFrame({"id": [2**60 + 1, 5, 6], "x": [0.5, 1.5, 2.5]}, index=[2, 0, 1])


def read(dataset, **arguments):
    pipeline = build(lambda _: fn.readers.dataset(dataset, **arguments), batch_size=3)
    return [it.as_array().tolist() for it in pipeline.run()]


@pytest.mark.parametrize("workers", [0, 1])
def test_rows_come_by_position_whatever_their_labels(workers):
    assert read(TABLE.x, num_workers=workers) == [TABLE.x.tolist()]
    columns = read(TABLE, fields=["id", "x"], num_workers=workers)
    assert columns == [TABLE.id.tolist(), TABLE.x.tolist()]


def test_a_table_with_numbered_columns_gives_its_rows():
    rows = [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    assert read(pd.DataFrame(rows)) == [rows]
