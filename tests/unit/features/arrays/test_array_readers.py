"""The readers of .npy, .npz and FITS files."""

import gzip
import sys

import numpy as np
import pytest
from astropy.io import fits
from data_sets import listed, pipeline_of, read_all
from file_server import serving
from hypothesis import given
from hypothesis import strategies as st
from support import build, exact, run, samples

import stoker
import stoker.dynamic as ndd
from stoker import fn, types
from stoker._features.arrays import plans
from stoker._features.arrays.plans import ReadArrays

FITS = "experimental.readers.fits"
VOLUME = np.random.default_rng(0).random((6, 70, 1100), np.float32)


def read(**arguments):
    return read_all("readers.numpy", **arguments)


def saved(folder, *arrays):
    for number, array in enumerate(arrays):
        np.save(folder / f"{number}.npy", array)
    return {"file_root": folder}


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    """One volume, stored in every way."""
    root = tmp_path_factory.mktemp("forms")
    saved(root, VOLUME, np.asfortranarray(VOLUME), VOLUME.astype(">f4"))
    np.savez(root / "3.npz", VOLUME)
    np.savez_compressed(root / "4.npz", VOLUME)
    return {"file_root": root, "file_filter": "*.np[yz]"}


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">u2", "i4", ">i8", "u8", "f2", ">f8"])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3, 1), (1,) * 31 + (2,)])
def test_every_type_and_shape(tmp_path, dtype, shape):
    array = np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)
    for version in (1, 2, 3):
        with (tmp_path / f"{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, (version, 0))
            file.write(b"trailing")
    for sample in read(file_root=tmp_path)[0]:
        np.testing.assert_array_equal(
            sample, array.astype(array.dtype.newbyteorder("=")), strict=True
        )


def ends(extent):
    pairs = st.lists(st.integers(0, extent), min_size=2, max_size=2).map(sorted)
    return st.one_of(st.just([0, extent]), pairs)


@given(st.tuples(*map(ends, VOLUME.shape)), st.booleans())
def test_any_region_of_any_form(forms, box, is_direct):
    start, end = zip(*box, strict=True)
    arguments = {"roi_start": start, "roi_end": end, "use_o_direct": is_direct}
    for sample in samples(pipeline_of("readers.numpy", 5, **forms, **arguments).run()[0]):
        exact(sample, VOLUME[tuple(map(slice, start, end))])


def test_a_later_crop_moves_into_a_native_read(tmp_path, monkeypatch):
    shapes, step = [], ReadArrays.step
    monkeypatch.setattr(ReadArrays, "step", lambda p, *a: shapes.append(p.shapes) or step(p, *a))
    for name in ("read_box", "arrays_in"):
        monkeypatch.delattr(plans, name)
    data = saved(tmp_path, VOLUME[..., None])

    def graph(lib):
        scans = fn.reshape(fn.readers.numpy(**data), layout="DHWC")
        return fn.flip(fn.crop(scans, crop=[2, 10, 20], crop_pos_x=0.0), horizontal=True)

    exact(run(graph)[0][..., 0], VOLUME[2:4, 30:40, 19::-1])
    assert shapes[0].tolist() == [[2, 10, 20, 1]] * 4


def test_regions_by_sample_and_beyond_the_edge(tmp_path):
    array = np.arange(12, dtype=np.uint8).reshape(3, 4)
    data = saved(tmp_path, array)
    starts = [np.int32([n]) for n in (-1, 3, 9)]

    def cut(policy):
        more = {"roi_shape": [2], "roi_axes": [-1], "out_of_bounds_policy": policy}
        found = run(
            lambda _, x: fn.readers.numpy(**data, **more, roi_start=x, fill_value=300), starts
        )
        return [sample[0].tolist() for sample in found]

    assert cut("pad") == [[255, 0], [3, 255], [255, 255]]
    assert cut("trim_to_shape") == [[0], [3], []]
    with pytest.raises(stoker.PipelineError, match=r"0\.npy.*does not fit"):
        cut("error")
    exact(read(**data, rel_roi_start=[0, 0.5], rel_roi_shape=[1, 0.25])[0][0], array[:, 2:3])
    exact(read(**data, rel_roi_end=[0.7, 0.5])[0][0], array[:2, :2])
    for wild in (np.nan, -1, 1e30):
        with pytest.raises(stoker.PipelineError, match="a window cannot run"):
            read(**data, rel_roi_shape=wild)


def test_keys_of_npz_files(tmp_path):
    np.savez(tmp_path / "a.npz", image=VOLUME, mask=VOLUME > 0.5)
    np.savez_compressed(tmp_path / "b.npz", mask=VOLUME > 0.5, image=VOLUME)
    masks, images = read(file_root=tmp_path, keys=["mask", "image"], roi_start=[5, 1, 2])
    exact(images, [VOLUME[5:, 1:, 2:]] * 2)
    exact(masks, np.greater(images, 0.5))
    for more, message in (({"keys": "imag"}, "Did you mean 'image'"), ({}, "choose with `keys`")):
        with pytest.raises(stoker.PipelineError, match=f"a.npz.*{message}"):
            read(files=[tmp_path / "a.npz"], **more)


def test_folders_are_listed_to_any_depth_without_clutter(tmp_path):
    for name in ("z.npy", "b/c/d.npy", "b/e.npy", "._z.npy", ".ipynb_checkpoints/z.npy"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, 1)
    _, names, records = read(file_root=tmp_path, file_names=True, record_indices=True)
    assert list(map(bytes, names)) == [b"./z.npy", b"b/e.npy", b"b/c/d.npy"]
    exact(records, [[0], [1], [2]])


@pytest.mark.parametrize(
    "text",
    [
        "x/1.npy\nx/0.npy",
        "\ufeffx\\1.npy\r\n\r\nx\\0.npy\r\n",
        'My scans\n\nfile name,,\n"x/1.npy",,\n# a remark\n  x/0.npy ;\n,,\n',
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "x").mkdir()
    saved(tmp_path / "x", 0, 1)
    (tmp_path / "list").write_bytes(text.encode())
    assert listed(read(file_list=tmp_path / "list")) == [[1, 0]]
    (tmp_path / "list").write_text("x/0.npy\nx/1.npy,3\n")
    with pytest.raises(stoker.PipelineError, match="list, line 2 seems to have too many columns"):
        read(file_list=tmp_path / "list")


def test_ids_and_splits(tmp_path):
    for split in "train", "val":
        (tmp_path / split).mkdir()
        saved(tmp_path / split, 0, 1)
    with pytest.raises(stoker.PipelineError, match=r"splits .*'train', 'val'.*`file_filter"):
        read(file_root=tmp_path)
    assert listed(read(file_root=tmp_path, file_filter="*.npy")) == [[0, 1, 0, 1]]
    (tmp_path / "list").write_text("val/1\n")
    assert listed(read(file_list=tmp_path / "list", suffix=".npy")) == [[1]]
    fits.writeto(tmp_path / "val/1.fits", np.int16([7]))
    found = read_all(FITS, file_list=tmp_path / "list", suffix=".fits", hdu_indices=1)
    assert listed(found) == [[[7]]]


def claims_too_much(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (2**40, 2**40)}
        np.lib.format.write_array_header_1_0(file, header)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b""), "not a .npy file"),
        (lambda path: path.write_text("some text, and no array"), "not a .npy file"),
        (lambda path: path.write_bytes(path.read_bytes()[:40]), "header is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "cut short"),
        (lambda path: path.write_bytes(b"PK\3\4"), ".npz file is cut short"),
        (claims_too_much, "claims the shape"),
        (lambda path: path.unlink(), "(No such file|WinError [23])"),
        (lambda path: np.save(path, np.array([{}])), "must be integers"),
        (lambda path: np.save(path, np.zeros(2, "f4")), "holds float32 with 1 axes"),
    ],
)
def test_a_bad_file_is_named_or_dropped(tmp_path, damage, message):
    saved(tmp_path, [0, 0], [1, 1], [2, 2])
    damage(tmp_path / "0.npy")
    data = {"file_root": tmp_path, "files": ["0.npy", "1.npy", "2.npy"], "roi_end": [1]}
    with pytest.raises(stoker.PipelineError, match=rf"\(0\.npy\).*{message}"):
        read(**data)
    assert listed(read(**data, options={"on_error": "drop"})) == [[[1], [2]]]


def test_a_damaged_member_fails_whatever_the_region(tmp_path):
    np.savez_compressed(path := tmp_path / "a.npz", VOLUME)
    contents = bytearray(path.read_bytes())
    contents[-500] ^= 1
    path.write_bytes(contents)
    with pytest.raises(stoker.PipelineError, match=r"a\.npz.*damaged"):
        read(files=[path], roi_end=[1, 1, 1])


def test_a_cached_header_is_not_used_for_another_file(tmp_path):
    pipeline = pipeline_of(
        "readers.numpy", 1, **saved(tmp_path, [1]), cache_header_information=True
    )
    pipeline.run()
    np.save(tmp_path / "new", [[2.0, 3.0]])
    (tmp_path / "new.npy").replace(tmp_path / "0.npy")
    with pytest.raises(stoker.PipelineError, match="has changed"):
        for _ in range(6):
            exact(pipeline.run()[0].at(0), [1])


def test_urls_fetch_only_the_region(forms):
    root = forms["file_root"]
    with serving(root.parent) as server:
        remote = forms | {"file_root": f"s3://{root.name}"}
        exact(read(**remote, roi_start=[1, 2, 3])[0], [VOLUME[1:, 2:, 3:]] * 5)
        server.requests.clear()
        found = read(files=[f"{server.url}/{root.name}/0.npy"], roi_end=[1, 2, 9])
        exact(found[0][0], VOLUME[:1, :2, :9])
        ranges = [h["Range"][6:].split("-") for verb, _, h in server.requests if verb == "GET"]
        assert max(int(last) for _, last in ranges) < VOLUME.nbytes / 20
        with pytest.raises(stoker.PipelineError, match=r"none\.npy"):
            read(files=[f"{server.url}/none.npy"])


@pytest.mark.parametrize("way", ["direct", "refused", "absent"])
def test_a_gpu_reads_what_it_can_and_the_host_the_rest(emulated, forms, way):
    emulated.has_direct_storage = way != "absent"
    emulated.refuses = lambda request: way == "refused"
    pipeline = build(lambda _: fn.readers.numpy(**forms, device="gpu")[2:4], batch_size=5)
    exact(samples(pipeline.run()[0]), [VOLUME[2:4]] * 5)
    batch = ndd.readers.Numpy(**forms, device="gpu", roi_end=[1, 1, 7])(batch_size=5)
    assert batch.device.device_type == "gpu"
    exact(np.asarray(batch.cpu().tensors[3]), VOLUME[:1, :1, :7])
    assert set(emulated.read_directly) == ({VOLUME[2:4].nbytes, 28} if way == "direct" else set())
    route = pipeline.placement().routes["GPUDirect Storage"]
    assert (route.gpu > 0, route.refused > 0) == (way == "direct", way == "refused")
    assert ("it has no GPUDirect Storage" in route.reasons) == (way == "absent")
    assert route.host > 0 and sum(route.reasons.values()) == route.host + route.refused


IMAGES = [np.arange(6).reshape(2, 3).astype(kind) for kind in ("i2", "u2", "f8", "i4")]


@pytest.fixture
def sky(tmp_path):
    kinds = fits.PrimaryHDU, fits.ImageHDU, fits.ImageHDU, fits.CompImageHDU
    units = [kind(image) for kind, image in zip(kinds, IMAGES, strict=True)]
    fits.HDUList([*units, fits.BinTableHDU()]).writeto(tmp_path / "a.fits")
    return tmp_path / "a.fits"


def test_fits_units(sky, tmp_path):
    (tmp_path / "a.fits.gz").write_bytes(gzip.compress(sky.read_bytes()))
    (tmp_path / "list").write_text("a.fits\na.fits.gz\n")
    with serving(tmp_path) as server:
        for data in (
            {"file_root": tmp_path, "file_filter": "a.*"},
            {"file_list": f"{server.url}/list"},
        ):
            outputs = read_all(FITS, **data, hdu_indices=[1, 2, 3, 4])
            for output, image in zip(outputs, IMAGES, strict=True):
                np.testing.assert_array_equal(output, [image, image], strict=True)
    assert read_all(FITS, files=[sky])[0][0].dtype == np.uint16
    assert read_all(FITS, files=[sky], dtypes=[types.FLOAT])[0][0].dtype == np.float32


def test_fits_values_are_scaled(tmp_path):
    unit = fits.PrimaryHDU(np.int16([1, 2]))
    unit.header.update(BSCALE=0.5, BZERO=10)
    unit.writeto(tmp_path / "a.fits")
    assert listed(read_all(FITS, file_root=tmp_path, hdu_indices=1)) == [[[10.5, 11]]]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("size", "unit"), [(0, 1), (100, 1), (2885, 1), (5760, None), (None, 5)])
def test_bad_fits_files(sky, size, unit):
    sky.write_bytes(sky.read_bytes()[:size])
    with pytest.raises(stoker.PipelineError, match=r"a\.fits\).*(cut short|no HDU|no image)"):
        read_all(FITS, files=[sky], hdu_indices=unit)


def test_a_missing_extra_names_the_command(sky, monkeypatch):
    monkeypatch.setitem(sys.modules, "astropy.io.fits", None)
    with pytest.raises(stoker.PipelineError, match=r'pip install "\.\[fits\]"'):
        read_all(FITS, files=[sky])


@pytest.mark.parametrize("region", [{}, {"roi_shape": [1, 1]}], ids=str)
def test_the_checksum_of_an_uncompressed_npz_file(tmp_path, region):
    np.savez(path := tmp_path / "a.npz", x=np.full((200, 200), 7, np.uint8))
    with serving(tmp_path) as server:
        names = [path] if region else [path, f"{server.url}/a.npz"]
        assert all((it == 7).all() for it in read_all("readers.numpy", files=names, **region)[0])
        path.write_bytes(path.read_bytes().replace(b"\7PK", b"\6PK") + b"\0")
        for name in names:
            with pytest.raises(stoker.PipelineError, match=r"a\.npz\).*(CRC|checksum)"):
                read_all("readers.numpy", files=[name], **region)
