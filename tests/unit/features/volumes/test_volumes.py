"""NIfTI files against nibabel, resampling against SciPy, and patches against slices."""

import gzip

import nibabel
import numpy as np
import pytest
from data_sets import read_all
from scipy import ndimage
from support import build, run, samples
from volume_files import affine_of, write, write_pairs

import stoker
from stoker import fn
from stoker._features.volumes import formats

TYPES = ["u1", "i1", "i2", "u2", "i4", "u4", "i8", "f4", "f8"]
AFFINES = [affine_of([-0.8, 1.1, 2]), affine_of([1, -2, 1.3], (2, 0, 1), 0.3, 0.2)]
GRID = {"spacing": [1.23, 0.91, 1.57], "orientation": "RAS"}


def voxels(shape=(7, 6, 5), dtype="i2"):
    return np.random.default_rng(0).integers(0, 120, shape).astype(dtype)


@pytest.mark.parametrize("shape", [(7, 6), (7, 6, 5), (7, 6, 5, 2), (3, 4, 5, 1, 3)])
@pytest.mark.parametrize("ending", [".nii", ".nii.gz"])
def test_values_and_affines_are_nibabels(tmp_path, shape, ending):
    paths = [
        write(
            tmp_path / f"{n:02}{ending}",
            voxels(shape, TYPES[n % 9]),
            AFFINES[n % 2],
            version=1 + n % 2,
            order=">" if n % 5 == 4 and len(shape) == 3 else "<",
            scaling=(0.37, -11) if n >= 9 else None,
        )
        for n in range(18)
    ]
    outputs = read_all("readers.nifti", file_root=tmp_path, affine=True)
    for path, values, affine in zip(paths, *outputs, strict=True):
        image = nibabel.load(path)
        np.testing.assert_array_equal(values, image.get_fdata().astype("f4"), strict=True)
        np.testing.assert_array_equal(affine, image.affine)


def test_usual_files_are_unpacked_natively_and_others_by_python(tmp_path, monkeypatch):
    plain = write(tmp_path / "a.nii", values := voxels((40, 50, 30))).read_bytes()
    with gzip.open(tmp_path / "named.nii.gz", "wb") as file:
        file.write(plain)
    (tmp_path / "two.nii.gz").write_bytes(gzip.compress(plain[:999]) + gzip.compress(plain[999:]))
    (tmp_path / "nameless.nii.gz").write_bytes(gzip.compress(plain))
    calls, unpack = [], formats.unpack
    monkeypatch.setattr(formats, "unpack", lambda *given: calls.append(unpack(*given)))
    for name in ("named", "nameless", "two"):
        (tmp_path / "list.txt").write_text(f"{name}\n")
        listed = {"file_list": tmp_path / "list.txt", "suffix": ".nii.gz"}
        np.testing.assert_array_equal(read_all("readers.nifti", **listed)[0][0], values)
        assert bool(calls) == (name == "two")


@pytest.mark.parametrize("dtype", TYPES)
def test_labels_of_any_type_keep_their_ids(tmp_path, dtype):
    ids = voxels(dtype=dtype) + (2**24 + 1 if dtype in ("i4", "i8", "f8") else 0)
    write(tmp_path / "a_0000.nii", voxels())
    write(tmp_path / "a.nii.gz", ids)
    names = {"files": ["a_0000.nii"], "label_files": ["a.nii.gz"]}
    (labels,) = read_all("readers.nifti", file_root=tmp_path, **names)[1]
    np.testing.assert_array_equal(labels, ids.astype(np.int32), strict=True)


def changed(data, at, new):
    return data[:at] + new + data[at + len(new) :]


DAMAGE = {
    "cut short: it has": lambda plain: plain[:-1],
    "cut short or damaged": lambda plain: gzip.compress(plain)[:-3],
    "it unpacks to 771 of 772": lambda plain: gzip.compress(plain[:-1]),
    "CRC check failed": lambda plain: changed(gzip.compress(plain, 0), 600, b"\xff"),
    "not a NIfTI": lambda plain: b"",
    "header is damaged": lambda plain: changed(plain, 70, b"\x77\x77"),
    "from byte 0": lambda plain: changed(plain, 108, bytes(4)),
    "states .* over the limit": lambda plain: gzip.compress(changed(plain, 42, b"\xff\x7f" * 3)),
    "unpacks to at least .* over the limit": lambda plain: gzip.compress(plain + bytes(2 << 20)),
}


@pytest.mark.parametrize("complaint", DAMAGE)
def test_a_damaged_file_is_a_bad_sample(tmp_path, monkeypatch, complaint):
    monkeypatch.setenv("STOKER_MAX_RECORD_BYTES", str(1 << 20))
    plain = write(tmp_path / "good.nii", voxels()).read_bytes()
    (tmp_path / "bad.nii.gz").write_bytes(DAMAGE[complaint](plain))

    def graph(_):
        return fn.random_patches(fn.readers.nifti(file_root=tmp_path), size=[7, 6, 5])

    with pytest.raises(RuntimeError, match=rf"readers.nifti.*bad\.nii\.gz.*{complaint}"):
        run(graph, batch_size=2)
    patches = run(graph, batch_size=2, on_error="replace")
    np.testing.assert_array_equal(np.array(patches)[:, 0, 0], [voxels()] * 2)


@pytest.mark.parametrize(
    ("name", "labels", "affine", "complaint"),
    [
        ("b.nii", voxels(), None, "'a.nii' has no labels in"),
        ("a.nii.gz", voxels((7, 6, 4)), None, r"a.nii.gz.*the shape \(7, 6, 4\)"),
        ("a.nii.gz", voxels(), np.diag([-1, 1, 1, 1]), "a.nii.gz.*the affine"),
        ("a.nii.gz", voxels(dtype="f4") + 0.5, None, "a.nii.gz.*must be whole"),
        ("a.nii", voxels(dtype="i8") + 2**31, None, "a.nii.*fit in INT32"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, name, labels, affine, complaint):
    write(tmp_path / "x" / "a.nii", voxels())
    write(tmp_path / "y" / name, labels, affine)
    folders = {"file_root": tmp_path / "x", "label_root": tmp_path / "y"}
    with pytest.raises(RuntimeError, match=complaint):
        read_all("readers.nifti", file_filter="a*", **folders)


@pytest.mark.parametrize("layout", ["DHWC", "CDHW"])
@pytest.mark.parametrize("interp_type", ["nearest", "linear"])
@pytest.mark.parametrize("affine", AFFINES)
def test_each_voxel_comes_from_its_place_in_the_world(put, affine, interp_type, layout):
    volume, axis = voxels((7, 6, 5, 4)), layout.index("C")

    def graph(_, x):
        return fn.resample_volume(put(x), affine, interp_type=interp_type, **GRID)

    (ours,), (new,) = map(samples, build(graph, [volume], layout=layout).run())
    assert nibabel.aff2axcodes(new) == tuple("RAS")
    np.testing.assert_allclose(np.linalg.norm(new[:3, :3], axis=0), GRID["spacing"])
    options = {"order": int(interp_type == "linear"), "mode": "nearest", "output": "f8"}
    for mine, channel in zip(*(np.moveaxis(it, axis, 0) for it in (ours, volume)), strict=True):
        matrix = np.linalg.solve(affine, new)
        theirs = ndimage.affine_transform(channel, matrix, output_shape=mine.shape, **options)
        np.testing.assert_allclose(mine, theirs, atol=1e-3)


@pytest.mark.parametrize("affine", [np.zeros((4, 4)), np.diag([1, np.nan, 1, 1]), np.eye(3)])
def test_a_bad_affine_is_a_bad_sample(affine):
    with pytest.raises(RuntimeError, match=r"sample 1.*the affine must"):
        run(lambda _, *x: fn.resample_volume(*x, spacing=1), [voxels()] * 2, [np.eye(4), affine])


@pytest.mark.parametrize("foreground", [0, 1])
def test_patches_from_files_are_slices_of_the_resampled_volumes(tmp_path, foreground):
    folders = write_pairs(tmp_path, AFFINES * 2)

    def graph(_, between):
        *volumes, affine = fn.readers.nifti(**folders, affine=True)
        whole = [between(fn.resample_volume(between(it), affine, **GRID)[0]) for it in volumes]
        cut = fn.random_patches(*whole, size=[5, 6, 7], count=3, foreground=foreground, seed=1)
        return *cut, whole[0][2:5, 1:, :4], *whole * (between is fn.copy)

    fused = list(map(samples, build(lambda lib: graph(lib, lambda it: it)).run()))
    apart = list(map(samples, build(lambda lib: graph(lib, fn.copy)).run()))
    np.testing.assert_equal(fused, apart[:3])
    for patches, labels, crop, whole, all_labels in zip(*apart, strict=True):
        assert patches.shape == (3, 1, 5, 6, 7) and set(np.unique(all_labels)) == {0, 3, 200}
        np.testing.assert_array_equal(crop, whole[2:5, 1:, :4])
        windows = np.lib.stride_tricks.sliding_window_view
        for patch, label in zip(patches[:, 0], labels[:, 0], strict=True):
            start = np.argwhere((windows(whole, patch.shape) == patch).all((3, 4, 5)))[0]
            np.testing.assert_array_equal(label, windows(all_labels, patch.shape)[*start])


@pytest.mark.parametrize("dtype", ["u1", "f4", "i8"])
@pytest.mark.parametrize(
    ("foreground", "least", "most"), [(0, 0, 8), (0.5, 170, 230), (1, 400, 400)]
)
def test_the_share_of_patches_on_the_foreground(dtype, foreground, least, most):
    labels = np.zeros((12, 13, 14), dtype)
    labels[4, 9, 6] = 1
    places = np.stack(np.indices(labels.shape), -1).astype(np.uint8)

    def graph(_, *x):
        return fn.random_patches(*x, size=3, count=200, foreground=foreground)

    outputs = build(graph, [places] * 2, [labels] * 2).run()
    places, labels = (np.array(samples(it)) for it in outputs)
    assert least <= labels[:, :, 0, 1, 1, 1].sum() <= most
    starts = places[..., 0, 0, 0].reshape(-1, 3)
    if foreground == 0:
        assert starts.min(0).tolist() == [0, 0, 0] and starts.max(0).tolist() == [9, 10, 11]


def test_a_loader_stacks_the_patches_of_unlike_volumes(tmp_path):
    folders = write_pairs(tmp_path, AFFINES * 2)
    pipeline = build(lambda _: fn.random_patches(*fn.readers.nifti(**folders), size=8, count=3))
    ((images, labels),) = stoker.Loader(pipeline)
    assert images.shape == labels.shape == (4, 3, 1, 8, 8, 8)


@pytest.mark.parametrize(("other", "complaint"), [(5, "smaller than a patch"), (6, "differ in")])
def test_patches_that_cannot_be_cut(other, complaint):
    with pytest.raises(RuntimeError, match=f"sample 0.*{complaint}"):
        run(lambda _, *x: fn.random_patches(*x, size=6), [voxels()], [voxels((7, 6, other))])


def test_names_and_indices_follow_the_volumes(tmp_path):
    arguments = write_pairs(tmp_path, AFFINES) | {"file_names": True, "record_indices": True}
    *_, names, records = build(lambda _: fn.readers.nifti(**arguments), batch_size=2).run()
    assert [it.tobytes() for it in samples(names)] == [b"./00.nii.gz", b"./01.nii.gz"]
    assert [it.tolist() for it in samples(records)] == [[0], [1]]
