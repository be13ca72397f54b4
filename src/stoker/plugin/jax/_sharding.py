"""Makes one array over many devices from the batches of this process's pipelines."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding

from stoker._loading.export import Exported, to_jax


class Shards:
    """How a sharding divides the batch axis. Devices that have the same samples share a shard."""

    def __init__(self, sharding: Sharding) -> None:
        if not isinstance(sharding, Sharding):
            raise TypeError(f"`sharding` must be a jax.sharding.Sharding, got {sharding!r}")
        self.sharding = sharding
        rank = max(len(getattr(sharding, "spec", ())), 1)
        parts = sharding.devices_indices_map((sharding.num_devices,) * rank)
        starts = sorted({part[0].start or 0 for part in parts.values()})
        self.count = len(starts)
        self._of_device = {at: starts.index(part[0].start or 0) for at, part in parts.items()}
        here = [at for at in parts if at in sharding.addressable_devices]
        # This process's shards in order, each with a device that has it.
        self.local = {
            self._of_device[at]: at for at in sorted(here, key=self._of_device.__getitem__)
        }

    @classmethod
    def over(cls, devices: Sequence[Any]) -> "Shards":
        return cls(NamedSharding(Mesh(np.array(devices), ("batch",)), PartitionSpec("batch")))

    @property
    def span_processes(self) -> bool:
        """Whether some shard is on devices of several processes, which must then compute alike."""
        return len({(n, at.process_index) for at, n in self._of_device.items()}) > self.count

    def assemble(self, batches: Sequence[Exported], stacked: bool = False) -> jax.Array:
        """Returns one array from the batches, which share the local shards out in order.

        If `stacked`, each batch is one row.
        """
        arrays: list[Any] = [b if isinstance(b, np.ndarray) else to_jax(b) for b in batches]
        forms = [f"{array.dtype}{list(array.shape)}" for array in arrays]
        if len(set(forms)) > 1:
            raise ValueError(f"the pipelines must give one type and shape, got {', '.join(forms)}")
        if stacked:
            arrays = [array[None] for array in arrays]
        each = len(self.local) // len(arrays)
        rows, left = divmod(len(arrays[0]), each)
        if left:
            raise ValueError(f"{len(arrays[0])} samples do not divide into {each} shards")
        shape = (rows * self.count, *arrays[0].shape[1:])
        local_shards, pieces = list(self.local), []
        for device, part in self.sharding.addressable_devices_indices_map(shape).items():
            number, index = divmod(local_shards.index(self._of_device[device]), each)
            piece = arrays[number][index * rows : (index + 1) * rows, *part[1:]]
            put = to_jax if isinstance(piece, np.ndarray) else jax.device_put
            pieces.append(put(piece, device))
        return jax.make_array_from_single_device_arrays(shape, self.sharding, pieces)
