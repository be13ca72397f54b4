"""The choice of filter, shared by every operator that resamples."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.enums import DALIInterpType
from stoker._core.errors import of_sample, require
from stoker._core.operator import Operator
from stoker._core.schema import no_effect, option, per_sample
from stoker._plans.resample import Resample, Sampling

_LINEAR = DALIInterpType.INTERP_LINEAR
# In source pixels, by DALIInterpType. The Gaussian ends abruptly, so its last bit decides whether
# a pixel right at its edge counts.
_RADII = np.array([0.5, 1, 2, 3, 1, 1 - 2**-23], np.float32)
_ONE = np.array(1, np.float32)
_NEAREST = np.array([[DALIInterpType.INTERP_NN.value]])


class Resampling(Operator):
    interp_type = per_sample(
        kinds.INTERP_TYPE, _LINEAR, "The filter. For a mask, the default is INTERP_NN."
    )
    min_filter = per_sample(kinds.INTERP_TYPE, None, "The filter for axes that shrink.")
    mag_filter = per_sample(kinds.INTERP_TYPE, None, "The filter for axes that do not shrink.")
    antialias = option(kinds.BOOL, True, "Widen the filter when shrinking. Nearest never widens.")
    dtype = option(kinds.ELEMENT_TYPE, None, "The output's type: the input's, or FLOAT.")
    minibatch_size = no_effect(kinds.INT, 32)
    temp_buffer_hint = no_effect(kinds.INT, 0)

    def output_type(self, images: Value) -> DType:
        """Checks that the images can be resampled."""
        dtype = images.dtype if self.dtype is None else self.dtype
        if images.dtype.kind == "f" and images.dtype != _ONE.dtype:
            raise ValueError(f"the input's type must be an integer or float32, not {images.dtype}")
        if dtype not in (images.dtype, _ONE.dtype):
            raise ValueError(f"`dtype` must be FLOAT or the input's {images.dtype}, not {dtype}")
        shapes = images.shapes
        if np.count_nonzero(shapes) < shapes.size:
            is_empty_anyway = (shapes == 0)[:, [name not in "DHW" for name in images.layout]]
            require(
                (images.sizes > 0) | is_empty_anyway.any(axis=1),
                lambda i: f"cannot resize a sample without pixels, of shape {shapes[i].tolist()}",
            )
        return dtype

    def resample(
        self, images: Value, start: Array, span: Array, sizes: Array, is_whole_input: bool
    ) -> Resample:
        """Maps the region from `start` to `start + span` onto `sizes`. All are float32."""
        dtype = self.output_type(images)
        step = span / sizes
        shrinkage = np.abs(step)
        filters = self._chosen_filters(shrinkage, self.interp_type[:, None])
        for_ids = None if "interp_type" in self.given else self._chosen_filters(shrinkage, _NEAREST)
        radius = _RADII.take(filters)
        if self.antialias:
            radius = radius * np.maximum(shrinkage, _ONE)
        sampling = Sampling(start, step, filters, radius, is_whole_input, for_ids)
        return Resample(images, sizes, sampling, dtype)

    def _chosen_filters(self, shrinkage: Array, default: Array) -> Array:
        filters = self._named_filters("interp_type", default)
        if self.min_filter is None and self.mag_filter is None:
            return filters
        shrinking, growing = (self._named_filters(n, filters) for n in ("min_filter", "mag_filter"))
        return np.where(shrinkage > 1, shrinking, growing)

    def _named_filters(self, name: str, default: Array) -> Array:
        if name not in self.given:
            return default
        codes = getattr(self, name)
        require(
            (codes >= 0) & (codes < len(_RADII)),
            lambda i: f"`{name}` is {of_sample(codes, i)}, which is no DALIInterpType",
        )
        return codes[:, None]
