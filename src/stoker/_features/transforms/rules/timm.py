"""What timm's `create_transform` is made of."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._features.transforms.canvas import PILLOW, RAMP, TENSORS, Canvas
from stoker._features.transforms.rules.geometry import filter_of
from stoker._features.transforms.rules.policies import ACTIONS, WARPS, apply_layer
from stoker._features.transforms.table import Step, Untranslatable, rule
from stoker._operators.geometry.random_boxes import erased_box, random_start, random_window

_TOP_LEVEL = 10
_USUAL_OPERATIONS = (  # of RandAugment; a star marks those that have an increasing kind
    "AutoContrast Equalize Invert Rotate Posterize* Solarize* SolarizeAdd Color* Contrast* "
    "Brightness* Sharpness* ShearX ShearY TranslateXRel TranslateYRel"
)


def _filters(canvas: Canvas, interpolation: Any) -> Array:
    """Returns the filter, or a random one of several."""
    if not isinstance(interpolation, tuple):
        return np.full(len(canvas), filter_of(interpolation))
    canvas.expect(PILLOW)
    return np.take(list(map(filter_of, interpolation)), canvas.draws.below(len(interpolation)))


@rule("timm.RandomResizedCropAndInterpolation")
def random_resized_crop(
    canvas: Canvas, size: Sequence[int], scale: Any, ratio: Any, interpolation: Any
) -> None:
    canvas.expect(PILLOW, *TENSORS)
    canvas.crop(*random_window(canvas.draws, canvas.sizes, scale, ratio))
    canvas.resize(size, _filters(canvas, interpolation), in_floats=True)


@rule("timm.ResizeKeepRatio")
def resize_keep_ratio(
    canvas: Canvas,
    size: Sequence[int],
    longest: float,
    interpolation: Any,
    random_scale_prob: float,
    random_scale_range: Sequence[float],
    random_scale_area: bool,
    random_aspect_prob: float,
    random_aspect_range: Sequence[float],
) -> None:
    canvas.expect(PILLOW, *TENSORS)
    draws, ratios, factors = canvas.draws, canvas.sizes / size, np.ones((len(canvas), 2))
    ratio = ratios.max(axis=1) * longest + ratios.min(axis=1) * (1 - longest)
    if random_scale_prob > 0:
        with draws.only(draws.chance(random_scale_prob)):
            scales = np.where(draws.active, draws.uniform(*random_scale_range), 1)
        factors *= (1 / np.sqrt(scales) if random_scale_area else scales)[:, None]
    if random_aspect_prob > 0:
        with draws.only(draws.chance(random_aspect_prob)):
            stretch = np.sqrt(np.exp(draws.active * draws.uniform(*np.log(random_aspect_range))))
        factors = np.array([factors[:, 0] / stretch, factors[:, 1] * stretch]).T
    sizes = (canvas.sizes * factors / ratio[:, None]).round()
    canvas.resize(sizes, _filters(canvas, interpolation), in_floats=True)


@rule("timm.RandomErasing", ignoring="mode device num_splits")
def random_erasing(
    canvas: Canvas,
    probability: float,
    min_area: float,
    max_area: float,
    log_aspect_ratio: Sequence[float],
    min_count: int,
    max_count: int,
    rand_color: bool,
    per_pixel: bool,
) -> None:
    def erase(canvas: Canvas) -> None:
        draws, channels, keys = canvas.draws, canvas.form.channels, None
        counts = np.full(len(canvas), min_count)
        if max_count > min_count:
            counts += draws.below(max_count - min_count + 1)
        boxes = np.zeros((len(canvas), max_count, 4), np.int64)
        values = np.zeros((len(canvas), max_count, channels), np.float32)
        shares = min_area / counts.clip(1), max_area / counts.clip(1)
        for number in range(max_count):
            with draws.only(number < counts):
                extents, is_found = erased_box(draws, canvas.sizes, shares, log_aspect_ratio)
                with draws.only(is_found):
                    boxes[:, number] = np.hstack(
                        [random_start(draws, canvas.sizes - extents), extents]
                    )
                    if per_pixel:
                        own = draws.noise(np.insert(extents, 0, channels, axis=1))
                        keys = own if keys is None else keys
                    elif rand_color:
                        values[:, number] = np.array([draws.normal() for _ in range(channels)]).T
        canvas.erase(boxes, values, keys)

    canvas.expect(*TENSORS)
    if rand_color and not canvas.is_float:
        raise Untranslatable("random values are translated only for floats")
    canvas.when(canvas.draws.chance(probability), erase)


# AutoAugment and RandAugment


class _Operation(NamedTuple):
    action: str
    amount: Callable[[Array, Canvas, dict[str, Any]], Array]  # of the level, from -1 or 0 to 1
    is_signed: bool = False


def _shift(axis: int, is_relative: bool) -> _Operation:
    def amount(level: Array, canvas: Canvas, settings: dict[str, Any]) -> Array:
        if is_relative:
            return level * settings.get("translate_pct", 0.45) * canvas.sizes[:, axis]
        return level * settings["translate_const"]

    return _Operation("TranslateX" if axis else "TranslateY", amount, True)


def _by_level(action: str, amount: Callable[[Array], Array], is_signed: bool = False) -> _Operation:
    return _Operation(action, lambda level, *_: amount(level), is_signed)


def _random_radius(level: Array, canvas: Canvas, settings: dict[str, Any]) -> Array:
    return canvas.draws.uniform(0.1, 2 * level.clip(0, 1))


OPERATIONS = {
    **{name: _by_level(name, np.sign) for name in ("AutoContrast", "Equalize", "Invert")},
    "Rotate": _by_level("Rotate", lambda level: level * 30, True),
    "Posterize": _by_level("Posterize", lambda level: np.trunc(level * 4)),
    "PosterizeIncreasing": _by_level("Posterize", lambda level: 4 - np.trunc(level * 4)),
    "PosterizeOriginal": _by_level("Posterize", lambda level: 4 + np.trunc(level * 4)),
    "Solarize": _by_level("Solarize", lambda level: np.trunc(level * 256)),
    "SolarizeIncreasing": _by_level("Solarize", lambda level: 256 - np.trunc(level * 256)),
    "SolarizeAdd": _by_level("SolarizeAdd", lambda level: np.minimum(np.trunc(level * 110), 128)),
    **{name: _by_level(name, lambda level: level * 0.3, True) for name in ("ShearX", "ShearY")},
    "TranslateX": _shift(1, False),
    "TranslateXRel": _shift(1, True),
    "TranslateY": _shift(0, False),
    "TranslateYRel": _shift(0, True),
    "Desaturate": _by_level("Color", lambda level: 1 - (0.5 + 0.5 * level).clip(0.5, 1)),
    "GaussianBlur": _by_level("Blur", lambda level: (0.1 + 1.9 * level).clip(0.1, 2)),
    "GaussianBlurRand": _Operation("Blur", _random_radius),
}
for _name in "Color", "Contrast", "Brightness", "Sharpness":
    OPERATIONS[_name] = _by_level(_name, lambda level: level * 1.8 + 0.1)
    OPERATIONS[f"{_name}Increasing"] = _by_level(
        _name, lambda level: np.maximum(1 + level * 0.9, 0.1), True
    )


def _solarize_add(canvas: Canvas, amounts: Array) -> None:
    canvas.look_up(np.minimum(RAMP + (RAMP < 128) * amounts[:, None], 255))


_ACTIONS = ACTIONS | {"SolarizeAdd": _solarize_add, "Blur": Canvas.box_blur}


class Shared(NamedTuple):
    """The settings that a policy's `AugmentOp`s share."""

    magnitude_std: Any
    magnitude_max: Any
    kwargs: Any
    hparams: Any


def _layer(
    canvas: Canvas, options: Sequence[tuple[str, float, float]], chosen: Array, shared: Shared
) -> None:
    """Applies each image's option, which is an operation's name, its chance and its magnitude."""
    canvas.expect(PILLOW)
    draws, settings, warping = canvas.draws, dict(shared.hparams), dict(shared.kwargs)
    names, chances, magnitudes = (np.take(it, chosen) for it in zip(*options, strict=True))
    with draws.only(chances < 1):
        is_applied = draws.chance(chances) | (chances >= 1)
    with draws.only(is_applied):
        if shared.magnitude_std == np.inf:
            magnitudes = draws.uniform(0, magnitudes)
        elif shared.magnitude_std > 0:
            magnitudes = draws.normal(magnitudes, shared.magnitude_std)
        levels = magnitudes.clip(0, shared.magnitude_max or _TOP_LEVEL) / _TOP_LEVEL
        operations = [OPERATIONS[name] for name, *_ in options]
        with draws.only(np.take([it.is_signed for it in operations], chosen)):
            levels = np.where(draws.chance(0.5) | ~draws.active, levels, -levels)
        actions, amounts = np.take([it.action for it in operations], chosen), np.zeros(len(canvas))
        for name in set(names[draws.active].tolist()):
            with draws.only(names == name):
                np.copyto(
                    amounts, OPERATIONS[name].amount(levels, canvas, settings), where=draws.active
                )
        with draws.only(np.isin(actions, WARPS)):
            filters = _filters(canvas, warping["resample"])
    fill = warping["fillcolor"]
    canvas.when(is_applied, apply_layer, actions, amounts, filters, fill, _ACTIONS)


def _options(steps: Sequence[Step]) -> tuple[list[tuple[str, float, float]], Shared]:
    if any(step.key != "timm.AugmentOp" for step in steps):
        raise Untranslatable("it holds something other than an `AugmentOp`")
    settings = [dict(step.settings) for step in steps]
    shared = {Shared(*map(it.get, Shared._fields)) for it in settings}
    if len(shared) > 1:
        raise Untranslatable("its operations differ in their `hparams`")
    for it in settings:
        if it["name"] not in OPERATIONS:
            raise Untranslatable(f"there is no rule for its operation {it['name']}")
    return [(it["name"], it["prob"], it["magnitude"]) for it in settings], shared.pop()


@rule("timm.AugmentOp")
def augment_op(
    canvas: Canvas,
    name: str,
    prob: float,
    magnitude: float,
    magnitude_std: float,
    magnitude_max: float | None,
    kwargs: Any,
    hparams: Any,
    aug_fn: str,
    level_fn: str | None,
) -> None:
    """The two functions are read so that an object whose functions are not timm's is refused."""
    shared = Shared(magnitude_std, magnitude_max, kwargs, hparams)
    _layer(canvas, [(name, prob, magnitude)], np.zeros(len(canvas), np.int64), shared)


def random_layers(
    canvas: Canvas,
    options: Sequence[tuple[str, float, float]],
    shared: Shared,
    count: int,
    weights: Sequence[float] | None,
) -> None:
    for chosen in canvas.draws.choices(count, len(options), weights).T if count else ():
        _layer(canvas, options, chosen, shared)


@rule("timm.RandAugment")
def rand_augment(canvas: Canvas, ops: Sequence[Step], num_layers: int, choice_weights: Any) -> None:
    random_layers(canvas, *_options(ops), num_layers, choice_weights)


@rule("timm.rand_augment_transform given")
def configured_rand_augment(canvas: Canvas, *, fill: Any, filters: Any, **config: Any) -> None:
    """`config` has the sections of a string such as "rand-m9-mstd0.5-inc1"."""
    suffix = "Increasing" * bool(config.get("inc"))
    names = [it.replace("*", suffix) for it in _USUAL_OPERATIONS.split()]
    options = [(it, config.get("p", 0.5), config.get("m", _TOP_LEVEL)) for it in names]
    deviation = np.inf if config.get("mstd", 0) > 100 else config.get("mstd", 0)
    shared = Shared(deviation, config.get("mmax"), (("fillcolor", fill), ("resample", filters)), ())
    random_layers(canvas, options, shared, config.get("n", 2), None)


@rule("timm.AutoAugment")
def auto_augment(canvas: Canvas, policy: Sequence[Sequence[Step]]) -> None:
    chosen = canvas.draws.below(len(policy))
    for layer in zip(*policy, strict=True):
        options, shared = _options(layer)
        _layer(canvas, options, chosen, shared)
