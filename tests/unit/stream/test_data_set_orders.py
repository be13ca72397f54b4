"""Every reader of a data set goes through its records as the file reader does."""

import numpy as np
import pyarrow as pa
import pytest
from astropy.io import fits
from data_sets import pipeline_of, write_coco
from pyarrow import parquet
from reading import numbered

COUNT = 7


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    root = tmp_path_factory.mktemp("records")
    for number in range(COUNT):
        np.save(root / f"{number}.npy", number)
        fits.writeto(root / f"{number}.fits", np.int16([number]))
        parquet.write_table(pa.table({"x": [number]}), root / f"{number}.parquet")
    images = [{"id": number, "file_name": f"{number}.jpg"} for number in range(COUNT)]
    return {
        "readers.file": numbered(root, COUNT),
        "readers.coco": write_coco(root, {"images": images}),
        "readers.numpy": {"file_root": root},
        "readers.parquet": {"file_root": root, "columns": "x"},
        "experimental.readers.fits": {"file_root": root, "hdu_indices": 1},
    }


def records(name, arguments):
    pipeline = pipeline_of(name, 3, **arguments, file_names=True, record_indices=True)
    found = []
    for *_, names, places in (pipeline.run() for _ in range(5)):
        found += places.as_array().ravel().tolist()
        stems = [bytes(names.at(sample)).removeprefix(b"./")[:1] for sample in range(3)]
        assert list(map(int, stems)) == found[-3:]
    return found


@pytest.mark.parametrize(
    "order",
    [
        {"num_shards": 2, "shard_id": 1, "stick_to_shard": True, "pad_last_batch": True},
        {"shuffle_after_epoch": True, "shuffle_after_epoch_seed": 3, "shuffle_block": 2},
        {"random_shuffle": True, "initial_fill": 1, "shuffle_block": 1, "lazy_init": True},
        {"sampler": [4, 4, 0, 6]},
    ],
    ids=str,
)
def test_the_orders_agree(readers, order):
    expected, *others = (records(name, data | order) for name, data in readers.items())
    assert others == [expected] * len(others)
