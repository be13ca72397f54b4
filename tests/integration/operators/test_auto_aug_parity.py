"""Each augmentation at fixed magnitudes, and each published scheme's settings, against DALI."""

import importlib

import numpy as np
import pytest
from support import assert_same, picture, within_levels

import stoker

NAMES = """shear_x shear_y translate_x translate_y translate_x_no_shape translate_y_no_shape rotate
    brightness contrast color sharpness posterize solarize solarize_add invert equalize
    auto_contrast identity""".split()  # noqa: SIM905
IMAGES = [picture(60 + 9 * n, 90 - 7 * n, seed=n) // (1 + n) + 9 * n for n in range(4)]
IMAGES[3][..., 1] = 77
CLIPS = [np.stack([image, image[::-1] // 2]) for image in IMAGES]


def module(lib, name):
    return importlib.import_module(f"{lib.__name__}.auto_aug.{name}")


@pytest.mark.parametrize("layout", ["HWC", "FHWC"])
@pytest.mark.parametrize("name", NAMES)
def test_augmentations(dali, name, layout):
    def outputs(lib):
        def fed(*values, **options):
            return lib.fn.external_source([list(values)], cycle=True, **options)

        @lib.pipeline_def(batch_size=4, num_threads=2, device_id=None)
        def pipeline():
            data = fed(*IMAGES if layout == "HWC" else CLIPS, layout=layout)
            bins, signs = (
                fed(*map(np.array, np.int32(row))) for row in ([1, 3, 7, 10], [0, 1, 1, 0])
            )
            return getattr(module(lib, "augmentations"), name)(
                data,
                magnitude_bin=module(lib, "core").signed_bin(bins, signs),
                num_magnitude_bins=11,
                shape=(30, 50),
            )

        return pipeline().run()

    if name == "equalize":
        import cv2

        [result] = outputs(stoker)
        for index, image in enumerate(IMAGES):
            expected = np.stack([cv2.equalizeHist(plane) for plane in image.transpose(2, 0, 1)], 2)
            within_levels(1, 0.5)(result.at(index).reshape(-1, *image.shape)[0], expected)
    else:
        assert_same(outputs(stoker), outputs(dali), within_levels(2, 0.5))


def described(item):
    values = [] if item.mag_range is None else np.linspace(*item.mag_range, 11)
    parameters = [np.round(np.float64(item.mag_to_param(value)), 4).tolist() for value in values]
    return item.name, item.mag_range, item.randomly_negate, item.param_device, parameters


@pytest.mark.parametrize("limits", [(), (True,), (False, (3, 4)), (True, None, 0.25)], ids=str)
@pytest.mark.parametrize(
    ("place", "getter"),
    [
        ("auto_augment", "get_image_net_policy"),
        ("auto_augment", "get_reduced_cifar10_policy"),
        ("auto_augment", "get_svhn_policy"),
        ("auto_augment", "get_reduced_image_net_policy"),
        ("rand_augment", "get_rand_augment_suite"),
        ("rand_augment", "get_rand_augment_non_monotonic_suite"),
        ("trivial_augment", "get_trivial_augment_wide_suite"),
    ],
)
def test_the_published_schemes(dali, place, getter, limits):
    def settings(lib):
        found = getattr(module(lib, place), getter)(*() if "reduced_image" in getter else limits)
        if isinstance(found, list):
            return list(map(described, found))
        steps = [[(described(item), *rest) for item, *rest in row] for row in found.sub_policies]
        return found.name, found.num_magnitude_bins, list(found.augmentations), steps

    assert settings(stoker) == settings(dali)
