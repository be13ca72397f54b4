"""Class numbers as indicator vectors."""

import numpy as np

from stoker._core import kinds
from stoker._core.batch import Batch, Value
from stoker._core.convert import saturate
from stoker._core.enums import DALIDataType
from stoker._core.operator import Operator
from stoker._core.schema import Input, option
from stoker._operators.tensors.axes import LETTER, one_axis, with_axis_name
from stoker._plans import tiny
from stoker._plans.indicators import Indicators


class OneHot(Operator, name="one_hot"):
    """Adds an axis that holds `on_value` at each element's class, and `off_value` elsewhere.

    A fraction is dropped. An element that is no class gets `off_value` throughout.
    """

    inputs = (Input("input", "Class numbers, in tensors of any shape."),)

    num_classes = option(kinds.at_least(0), 0, "The new axis's extent.")
    axis = option(
        kinds.INT,
        -1,
        "The new axis's place in the output. Unless it is given, samples that all have one element "
        "count as scalars.",
    )
    axis_name = option(LETTER, None, "Its letter. Without one, the output has no layout.")
    dtype = option(kinds.ELEMENT_TYPE, DALIDataType.FLOAT, "The output's type.")
    on_value = option(kinds.FLOAT, 1.0, "Marks the class; truncated for an integer type.")
    off_value = option(kinds.FLOAT, 0.0, "Marks the other classes.")

    def plan(self, classes: Value) -> Value:
        shapes, layout = classes.shapes, classes.layout
        if "axis" not in self.given and (shapes == 1).all():
            shapes, layout = shapes[:, :0], ""
        ndim = shapes.shape[1]
        axis = one_axis(self.axis, ndim + 1)
        layout = with_axis_name(layout, ndim, axis, self.axis_name)
        marks = np.array([self.off_value, self.on_value], np.float32)
        marks = saturate(marks if self.dtype.kind == "f" else np.trunc(marks), self.dtype)
        shapes = np.insert(shapes, axis, self.num_classes, axis=1)
        plan = Indicators(classes, shapes, axis, marks, layout)
        if not (ndim == 0 and tiny.is_tiny(classes) and tiny.are_tiny(shapes)):
            return plan
        is_on = np.trunc(classes.array().reshape(len(classes), 1)) == np.arange(self.num_classes)
        return Batch.of_array(marks[is_on.astype(np.intp)], layout, classes.sources)
