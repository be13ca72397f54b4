"""stoker.DataLoader gives the same batches with `device="cuda"` or `pin_memory` as without."""

import gc
import pickle
import re

import numpy as np
import pytest
import torch
import torchvision.transforms as v1
from PIL import Image
from torch.utils.data import default_collate
from torchvision import datasets
from torchvision.transforms import v2
from translated import picture, seed_all

import stoker
from stoker._device import gpu as gpus
from stoker._device.driver import NoGpuError
from stoker._features.images.sharing import NO_ENGINE
from stoker.pipeline import GpuFallbackWarning

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

TO_FLOAT = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.25])]
FIXED = v2.Compose([v2.Resize(32), v2.CenterCrop(24), *TO_FLOAT])
BYTES = v2.Compose([v2.CenterCrop(31), v2.PILToTensor()])


class OnGpu(torch.Tensor):
    """Stands for a CUDA tensor."""

    is_cpu = False

    def pin_memory(self):
        raise RuntimeError("only CPU tensors can be pinned")


class Transfers:
    """Takes the place of PyTorch's CUDA calls, and lists the shapes that go through each."""

    def __init__(self, device, monkeypatch):
        self.shared, self.pinned, self.moved, self._ranges = [], [], [], []
        self._device, self._empty, self._to = device, torch.empty, torch.Tensor.to
        for name, value in {"is_available": True, "current_device_index": 1}.items():
            monkeypatch.setattr(torch.accelerator, name, lambda value=value: value)
        monkeypatch.setattr(torch.accelerator, "set_device_index", lambda index: None)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device("cuda"))
        monkeypatch.setattr(torch, "from_dlpack", self.from_dlpack)
        monkeypatch.setattr(torch, "empty", self.empty)
        monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: self.pin(tensor))
        monkeypatch.setattr(torch.Tensor, "to", lambda *given, **named: self.to(*given, **named))

    def from_dlpack(self, tensor):
        assert tensor.__dlpack_device__() == (2, 1)
        values = self._device.read_later(tensor, self._device.new_stream())()
        self.shared.append(values.shape)
        return torch.from_numpy(values).as_subclass(OnGpu)

    def empty(self, *given, pin_memory=False, **named):
        tensor = self._empty(*given, **named)
        self._ranges += [tensor] * pin_memory
        return tensor

    def pin(self, tensor):
        if not any(0 <= tensor.data_ptr() - it.data_ptr() < it.nbytes for it in self._ranges):
            self.pinned.append(tensor.shape)
        return tensor

    def to(self, tensor, *given, **named):
        if given[:1] != (torch.device("cuda"),):
            return self._to(tensor, *given, **named)
        self.moved += [tensor.shape] * tensor.is_cpu
        return tensor.as_subclass(OnGpu)


@pytest.fixture
def transfers(emulated, monkeypatch):
    return Transfers(emulated, monkeypatch)


@pytest.fixture
def cuda(gpu, monkeypatch):
    if not gpu.is_real:
        Transfers(gpu, monkeypatch)
    elif not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    return gpu


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("classes") / "a").mkdir()
    turned = Image.Exif()
    turned[0x0112] = 6
    kinds = [("jpg", "RGB", {})] * 6 + [("jpg", "L", {}), ("jpg", "RGB", {"exif": turned})]
    kinds += [("jpg", "CMYK", {}), ("jpg", "RGB", {"progressive": True})]
    for number, (suffix, mode, options) in enumerate([*kinds, ("png", "P", {}), ("bmp", "L", {})]):
        image = picture(number, 40 + number, 70 - number).convert(mode)
        image.save(folder / f"{number:02}.{suffix}", **options)
    return folder.parent


def epoch(dataset, kind=stoker.DataLoader, **settings):
    seed_all(0)
    loader = kind(dataset, 4, **settings)
    return list(loader), loader


def assert_same(ours, theirs, tolerance=1e-5):
    if not isinstance(ours, torch.Tensor):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, tolerance)
        return
    assert not ours.is_cpu
    torch.testing.assert_close(ours.as_subclass(torch.Tensor).cpu(), theirs, atol=tolerance, rtol=0)


def test_by_default_the_pixels_are_pillows_and_pytorch_copies_no_image(root, transfers, emulated):
    emulated.jpeg_error = 3
    dataset = datasets.ImageFolder(root, FIXED)
    batches, loader = epoch(dataset, device="cuda")
    assert_same(batches, epoch(dataset, torch.utils.data.DataLoader)[0])
    assert transfers.shared == [(4, 3, 24, 24)] * 3 and emulated.launched
    assert transfers.moved == transfers.pinned == [(4,)] * 3  # the labels
    assert "run on GPU 1" in loader.explain() and "JPEG: 0 samples on the GPU" in loader.explain()
    assert pickle.loads(pickle.dumps(loader))._gpus is None
    del loader
    gc.collect()
    assert (emulated.bytes_in_use, emulated.pinned) == (0, {})


def test_the_engine_takes_its_share_when_asked(root, cuda):
    dataset = datasets.ImageFolder(root, BYTES)
    batches, loader = epoch(dataset, device="cuda", hw_decoder_load=1)
    if NO_ENGINE in loader.explain():
        pytest.skip(NO_ENGINE)
    assert_same(batches, epoch(dataset, torch.utils.data.DataLoader)[0], 24 * cuda.is_real)
    assert "JPEG: 8 samples on the GPU, 4 left to the host, 0 refused" in loader.explain()


def recipes():
    crop = v2.RandomResizedCrop(24)
    colours = v2.ColorJitter(0.4, 0.4, 0.4, 0.1), v2.RandomGrayscale(0.5), v2.GaussianBlur(3)
    return {
        "colours": lambda: v2.Compose([crop, *colours, *TO_FLOAT, v2.RandomErasing(1)]),
        "policy": lambda: v1.Compose([v1.Resize((20, 28)), v1.RandAugment(6), v1.ToTensor()]),
        "floats": lambda: v2.Compose([*TO_FLOAT, v2.Pad(9, padding_mode="reflect"), crop]),
    }


@pytest.mark.parametrize("name", recipes())
def test_a_random_recipe_equals_the_hosts(root, cuda, name):
    dataset = datasets.ImageFolder(root, recipes()[name]())
    batches, loader = epoch(dataset, device="cuda")
    assert_same(batches, epoch(dataset)[0])
    assert re.search(r"run on GPU.*\n.* 12 left to the host", loader.explain())


class Views(torch.utils.data.Dataset):
    def __init__(self, paths, view):
        self.paths, self.view = paths, view

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        image = Image.open(self.paths[index]).convert("RGB")
        return [self.view(image), self.view(image)], index


def test_a_data_set_of_ones_own_has_its_first_batch_on_the_host(root, transfers):
    dataset = Views(sorted(root.glob("a/0[0-5].jpg")) * 2, FIXED)
    assert_same(epoch(dataset, device="cuda")[0], epoch(dataset, torch.utils.data.DataLoader)[0])
    assert len(transfers.shared) == 4 and transfers.moved.count((4, 3, 24, 24)) == 2


@pytest.mark.parametrize("channels", [3, 1])
def test_albumentations_stays_on_the_host_and_is_uploaded(root, transfers, emulated, channels):
    library = pytest.importorskip("albumentations")
    steps = library.Compose([library.CenterCrop(20, 24), library.Blur(p=0.5)], seed=1)

    def view(image):
        return steps(image=np.array(image if channels == 3 else image.convert("L")))["image"]

    dataset = Views(sorted(root.glob("a/0[0-5].jpg")) * 2, view)
    batches = epoch(dataset, device="cuda")[0]
    steps.set_random_seed(1)
    assert_same(batches, epoch(dataset)[0])
    assert len(transfers.shared) == 4 and not emulated.launched


def test_a_collate_fn_gets_images_on_the_host(root, transfers):
    def collate(samples):
        assert all(image.is_cpu for image, _ in samples)
        return default_collate(samples)

    dataset = datasets.ImageFolder(root, FIXED)
    batches, loader = epoch(dataset, device="cuda", collate_fn=collate)
    assert_same(batches, epoch(dataset)[0])
    assert not transfers.shared and "since a `collate_fn` expects" in loader.explain()


def test_a_bad_file_is_replaced_as_on_the_host(root, transfers, tmp_path):
    dataset = datasets.ImageFolder(root, FIXED)
    (tmp_path / "cut.jpg").write_bytes((root / "a/05.jpg").read_bytes()[:-300])
    dataset.samples[5] = str(tmp_path / "cut.jpg"), 0
    batches, loader = epoch(dataset, device="cuda", on_error="replace", hw_decoder_load=1)
    assert_same(batches, epoch(dataset, on_error="replace")[0])
    assert len(transfers.shared) == 2 and len(loader.bad_samples()) == 1


def test_without_cupy_images_go_through_pinned_memory(root, transfers, monkeypatch):
    def refuse(index):
        raise NoGpuError("CuPy is not installed")

    monkeypatch.setattr(gpus, "open_driver", refuse)
    dataset = datasets.ImageFolder(root, FIXED)
    batches, loader = epoch(dataset, device="cuda")
    assert_same(batches, epoch(dataset)[0])
    assert transfers.pinned == [(4,)] * 3 and "since CuPy is not installed" in loader.explain()
    with pytest.warns(GpuFallbackWarning, match="asks for nvJPEG, but CuPy is not installed"):
        epoch(dataset, device="cuda", hw_decoder_load=0.5)


def test_pin_memory_copies_no_image(root, transfers):
    dataset = datasets.ImageFolder(root, FIXED)
    batches = epoch(dataset, pin_memory=True)[0]
    assert transfers.pinned == [(4,)] * 3 and not transfers.shared
    torch.testing.assert_close(batches, epoch(dataset, torch.utils.data.DataLoader)[0])
