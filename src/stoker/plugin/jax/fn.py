"""JAX functions as operators."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import global_array_to_host_local_array

from stoker._core import argtypes
from stoker._core.batch import HostBatch as Batch
from stoker._core.batch import Stored, Value
from stoker._core.schema import option
from stoker._graph.nodes import call_for_each
from stoker._loading.export import as_one, to_jax
from stoker._operators.custom.python_function import FunctionOperator
from stoker.pipeline import do_not_convert
from stoker.plugin.jax._sharding import Shards

__all__ = ["jax_function"]


class _JaxFunction(FunctionOperator):
    name = "jax_function"  # it stays out of the registry, since `fn` must not depend on JAX

    preserve = option(argtypes.BOOL, True, "Run the operator even if nothing uses its outputs.")
    sharding = option(
        argtypes.ArgType("a jax.sharding.Sharding", Shards), None, "That of the arrays."
    )

    def validate(self) -> None:
        preserve = self.preserve
        super().validate()
        vars(self)["preserve"] = preserve

    def plan(self, *inputs: Value) -> tuple[Value, ...]:
        outputs = list(super().plan(*inputs))
        if self.output_layouts is None:
            for index, (given, output) in enumerate(zip(inputs, outputs, strict=False)):
                assert isinstance(output, Stored)
                if given.ndim == output.ndim:
                    outputs[index] = output.relabelled(given.layout)
        return tuple(outputs)

    def _argument(self, batch: Stored, sample: int | None) -> jax.Array:
        array = as_one(batch)
        if self.sharding is not None:
            return self.sharding.assemble([array])
        is_on_host = isinstance(batch, Batch)
        return to_jax(array, jax.local_devices(backend="cpu")[0] if is_on_host else None)

    def _outputs(self, returned: Any) -> Sequence[Any]:
        outputs = super()._outputs(tuple(returned) if isinstance(returned, list) else returned)
        return list(map(self._local, outputs))

    def _local(self, array: Any) -> Any:
        """This process's part, where the pipeline can read it."""
        if not isinstance(array, jax.Array):
            return array
        if self.sharding is not None and not array.is_fully_addressable:
            whole = self.sharding.sharding
            array = global_array_to_host_local_array(array, whole.mesh, whole.spec)
        platforms = [device.platform for device in array.devices()]
        return array if self.gpu is not None and platforms == ["gpu"] else np.asarray(array)


def jax_function(
    function: Callable[..., Any] | None = None,
    num_outputs: int = 1,
    output_layouts: str | Sequence[str] | None = None,
    sharding: jax.sharding.Sharding | None = None,
    device: str | None = None,
    preserve: bool = True,
) -> Any:
    """Turns a function of JAX arrays into an operator. It gets and returns whole batches.

    Parameters
    ----------
    function
        Takes an array for each input, whose samples must have one shape.
    num_outputs
        How many arrays it returns; several come as a tuple.
    output_layouts
        Of the samples: one for all outputs, or one for each. By default, an output has that of the
        input in its place, if their ranks agree.
    sharding
        If given, the function sees the batches of all processes as one array with this sharding.
    device
        "cpu" or "gpu"; by default, where the inputs are.
    preserve
        Whether the function runs even if nothing uses its outputs.
    """
    keywords = {
        "num_outputs": num_outputs,
        "output_layouts": output_layouts,
        "sharding": sharding,
        "device": device,
        "preserve": preserve,
        "batch_processing": True,
    }

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @do_not_convert
        @functools.wraps(function, updated=())
        def operator(*inputs: Any) -> Any:
            arguments = keywords | {"function": function}
            return call_for_each(_JaxFunction, inputs, arguments, "jax_function")

        return operator

    return decorate if function is None else decorate(function)
