"""GridMask, by Chen, Liu, Zhao, Wang and Jia (2020)."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Value
from stoker._core.operator import Operator
from stoker._core.schema import Input, per_sample
from stoker._kernels.local.tables import GRID
from stoker._operators.checks import require_finite, require_rule
from stoker._plans.local import Local, settings

_IMAGES = Input("input", "", ("HW", "HWC", "CHW", "FHW", "FHWC", "FCHW", "CFHW"))


class GridMask(Operator, name="grid_mask"):
    """Sets a square in the corner of each tile of a grid to zero."""

    inputs = (Input("input", "Images or frames, with channels first, last or absent."),)

    tile = per_sample(kinds.INT, 100, "A tile's side, in pixels.")
    ratio = per_sample(kinds.FLOAT, 0.5, "A square's side, as a fraction of a tile's.")
    angle = per_sample(kinds.FLOAT, 0.0, "How far the grid is turned about the origin, in radians.")
    shift_x = per_sample(kinds.FLOAT, 0.0, "How far the turned grid is moved along its rows.")
    shift_y = per_sample(kinds.FLOAT, 0.0, "How far the turned grid is moved along its columns.")

    def plan(self, images: Value) -> Value:
        layout = _IMAGES.layout_for(images.layout, images.ndim)  # the output keeps having none
        require_rule("tile", self.tile, self.tile > 0, "positive")
        require_finite(
            ratio=self.ratio, angle=self.angle, shift_x=self.shift_x, shift_y=self.shift_y
        )
        tile = self.tile.astype(np.float32)
        setting = settings(
            GRID,
            origin_x=-self.shift_x / tile,
            origin_y=-self.shift_y / tile,
            cos=np.cos(self.angle, dtype=np.float64) / tile,
            sin=np.sin(self.angle, dtype=np.float64) / tile,
            ratio=self.ratio,
        )
        return Local("mask_grid", images, setting, has_channels=layout.endswith("C"))
