"""Runs a transform's rules on one image, with the draws that its own library makes."""

import random
from functools import cache

import numpy as np
import torch
from PIL import Image
from scipy import ndimage

from stoker._compute.copy.plan import Copy
from stoker._core.batch import HostBatch
from stoker._core.errors import Origin
from stoker._dataloader.images import snapshot_of
from stoker._dataloader.parcels import as_form
from stoker._engine.executor import StageRunner
from stoker._engine.invocation import attribute
from stoker._engine.profile.meter import Meter
from stoker._features.transforms.canvas import Canvas
from stoker._features.transforms.translating import run, steps_of
from stoker.experimental.torchvision._draws import TorchDraws


def picture(seed, height=61, width=83, channels=3):
    """Smooth colours with some noise, which use neither the darkest levels nor the lightest."""
    rng = np.random.default_rng(seed)
    smooth = ndimage.gaussian_filter(rng.normal(size=(height, width, channels)), (4, 4, 0))
    levels = 128 + 45 * smooth / smooth.std() + rng.normal(0, 6, smooth.shape)
    return Image.fromarray(levels.clip(9, 241).astype(np.uint8).squeeze())


def seed_all(seed):
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)


class Noiseless(TorchDraws):
    """Uses up the numbers that the library's noise takes."""

    def noise(self, shapes):
        self.drawn(lambda: torch.empty(shapes[0].tolist()).normal_().sum(), 0)
        return np.zeros(len(shapes), np.uint64)


class TimmDraws(Noiseless):
    """timm draws from Python's generator and NumPy's."""

    def uniform(self, low, high):
        return self.drawn(lambda: random.uniform(np.ravel(low)[0], np.ravel(high)[0]), 0.0)

    def chance(self, probability):
        return self.drawn(random.random, 1) < probability

    def below(self, limit):
        return self.drawn(lambda: random.randrange(int(np.ravel(limit)[0])), 0)

    def normal(self, mean=None, deviation=None):
        if mean is None:
            return self.drawn(lambda: torch.empty(1).normal_().item(), 0.0)
        return self.drawn(lambda: random.gauss(mean[0], deviation), 0.0)

    def choices(self, count, options, weights):
        return np.random.choice(options, count, weights is None, weights)[None]


@cache
def _runner():
    return StageRunner(1, 1, True, None, Meter(), callers_work=True)


def computed(canvas):
    result = Copy(canvas.result())
    attribute(result, Origin.of_caller("rules"))
    _runner().launch([result], True).finish()
    return result.result


def translated(transform, image, draws=Noiseless):
    _, form, pixels, _ = snapshot_of(image)
    canvas = Canvas(HostBatch.of_samples([pixels], "HWC"), form, draws(1))
    run(canvas, steps_of(transform, form))
    result = computed(canvas).sample(0)
    return as_form(torch.from_numpy(result.copy()), canvas.form)


def differences(ours, theirs):
    assert type(ours) is type(theirs)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(np.float64) - theirs)


def compared(transform, image, seed, draws=Noiseless):
    """Returns how far each value is from the library's, which must use up the same numbers."""
    seed_all(seed)
    theirs, following = transform(image), (torch.rand(1).item(), random.random())
    seed_all(seed)
    ours = translated(transform, image, draws)
    assert (torch.rand(1).item(), random.random()) == following
    return differences(ours, theirs)
