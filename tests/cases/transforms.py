from cases import IMAGES
from stoker import fn

# As a serialised pipeline holds it, since the unit tests have no torchvision.
CHAIN = [
    {"rule": "v2.RandomHorizontalFlip", "settings": [["p", 0.5]]},
    {"rule": "v2.RandomEqualize", "settings": [["p", 0.5]]},
    {"rule": "v1.ToTensor", "settings": []},
]

CASES = {
    "apply_transform": (IMAGES, lambda x: fn.apply_transform(x, transform=CHAIN)),
    "color_jitter": (
        IMAGES,
        lambda x: fn.color_jitter(x, brightness=0.4, contrast=0.4, saturation=[0, 2], hue=0.1),
    ),
    "rand_augment": (
        IMAGES,
        lambda x: fn.rand_augment(x, config="rand-m9-n4-p1", fill_value=9, interp_type="bicubic"),
    ),
    "random_erasing": (
        IMAGES,
        lambda x: fn.random_erasing(
            x / 255,
            probability=0.9,
            random_area=[0.1, 0.3],
            random_aspect_ratio=[0.5, 2],
            max_count=2,
            mode="pixel",
        ),
    ),
}
