"""A group's last stage that has work for a GPU, cut into a slice for each batch.

The tables are made once for the group. A slice gets pinned memory when it is released, and device
memory only when the launcher comes to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from stoker._compute.copy.plan import Upload
from stoker._compute.rewrite import Scheduled
from stoker._core.arrays import Array, address_of
from stoker._core.batch import BatchForm, Stored, Value
from stoker._core.plan import Allocate, GpuPart, KernelStep, Plan, Window, settled
from stoker._device.batch import DeviceBatch
from stoker._device.gpu import Gpu
from stoker._device.launches import Launches
from stoker._engine.gpu_parts import offsets_of, with_parts
from stoker._engine.lookahead.slices import Slice, SlicedStage, slices_of, sources_between
from stoker._engine.workers import Workers


class UngroupableError(Exception):
    """The graph uses the GPU in a way that only single batches can."""


class _Buffer(NamedTuple):
    form: Value
    offsets: Array
    bytes: list[int]  # in each slice


class _Upload(NamedTuple):
    value: Plan
    staged: Plan
    part: GpuPart | None


class _Kernel(NamedTuple):
    step: KernelStep
    operands: list[Value]


class SlicedDeviceStage:
    def __init__(
        self,
        workers: Workers,
        allocate: Allocate,
        schedule: Sequence[Scheduled],
        targets: Sequence[Plan],
        bounds: Array,
        gpu: Gpu,
    ) -> None:
        if not all(_can_be_sliced(item.plan, int(bounds[-1])) for item in schedule):
            raise UngroupableError
        self.gpu, self._bounds = gpu, bounds
        self.buffers: dict[Value, _Buffer] = {}
        self.uploads: list[_Upload] = []
        self.kernels: list[_Kernel] = []
        schedule, parts = with_parts(schedule, targets, gpu)
        on_host: dict[Value, Scheduled] = {}
        windows: dict[Value, Window | None] = {}
        for item in schedule:
            value, plan, windows[item.value] = item
            if isinstance(plan, Upload):
                staged = on_host[plan.inputs[0]]
                if (part := parts.get(staged.value)) is not None:
                    on_host[staged.value] = staged._replace(plan=part.for_host)
                self._add_buffer(value, staged.plan.replace(layout=plan.layout), part)
                self.uploads.append(_Upload(value, staged.value, part))
                windows[value] = staged.window
            elif plan.device == "gpu":
                step = plan.step(list(map(windows.get, plan.inputs)), allocate)
                if step.table is None or len(step.table) != len(plan):
                    raise UngroupableError
                self._add_buffer(value, plan, None)
                self.kernels.append(_Kernel(step, [value, *plan.inputs]))
            else:
                on_host[value] = item
        written = [*(it.staged for it in self.uploads), *(it for it in targets if it in on_host)]
        steps = list(on_host.values())
        self.host = SlicedStage(workers, allocate, steps, written, bounds) if steps else None

    def _add_buffer(self, value: Plan, form: Plan, part: GpuPart | None) -> None:
        offsets, sizes = offsets_of(form.sizes, self._bounds, None if part is None else part.taken)
        self.buffers[value] = _Buffer(form, offsets, sizes.tolist())

    def slices(self, outputs: Sequence[Value]) -> list["DeviceSlice"]:
        if any(it.device == "gpu" and it not in self.buffers for it in outputs):
            raise UngroupableError
        pinned: dict[Value, Allocate]
        pinned = dict.fromkeys((it.staged for it in self.uploads), self.gpu.allocate_pinned)
        on_host = [*pinned, *(it for it in outputs if it.device == "cpu")]
        parts = slices_of(self.host, on_host, self._bounds, pinned)
        return [DeviceSlice(self, index, part, outputs) for index, part in enumerate(parts)]


def _can_be_sliced(plan: Plan, samples: int) -> bool:
    if plan.device == "cpu":
        return not plan.has_gpu_route
    is_fresh = all(isinstance(settled(it), Plan) and len(it) == samples for it in plan.inputs)
    return is_fresh and len(plan) == samples


class DeviceSlice:
    """The samples of one batch. `host` is the workers' part."""

    def __init__(
        self, stage: SlicedDeviceStage, index: int, host: Slice, outputs: Sequence[Value]
    ) -> None:
        self._stage, self._index, self._outputs = stage, index, outputs
        self.host, self.end = host, host.end
        self.bytes = host.bytes + sum(it.bytes[index] for it in stage.buffers.values())

    def launch(self, wait_for_host: Callable[[], bool]) -> list[Stored] | None:
        """Queues the GPU's work, and returns the outputs; None if the batch must be planned alone.

        `wait_for_host` returns whether the workers succeeded. It is called once, whatever fails.
        """
        stage, gpu = self._stage, self._stage.gpu
        driver, first, end = gpu.driver, self.host.first, self.end
        batches: dict[Value, DeviceBatch] = {}
        parts = [(value, part) for value, _, part in stage.uploads if part is not None]
        staged = self.host.outputs[: len(stage.uploads)]
        used: list[object] = [[it.owners for it in staged], [part.owners for _, part in parts]]
        try:
            try:
                for value, buffer in stage.buffers.items():
                    batches[value] = self._allocated(buffer)
                    used.append(batches[value].owners)
                # The GPU decodes its share while the workers decode theirs.
                has_failed = any(part.queue(first, batches[it].addresses) for it, part in parts)
                launches = Launches(gpu)
                for step, operands in stage.kernels:
                    assert step.table is not None
                    own = replace(step, table=step.table[first:end])
                    launches.add(own, [batches[it] for it in operands])
            finally:
                if parts:
                    driver.wait(gpu.kernel_stream, driver.record(gpu.decode_stream))
                has_succeeded = wait_for_host()
            if has_failed or not has_succeeded:
                return None
            for (value, _, _), batch in zip(stage.uploads, staged, strict=True):
                if size := len(batch.owners):
                    target = batches[value].owners[0].address
                    driver.copy(target, address_of(batch.owners), size, gpu.copy_stream)
            launches.run(used)
        except MemoryError:  # which the batch alone will explain, if it lasts
            return None
        finally:
            # This runs after a failure too, since part of the work may be queued.
            driver.wait(gpu.kernel_stream, driver.record(gpu.copy_stream))
            ready = gpu.hold(gpu.kernel_stream, used)
        on_host, outputs = iter(self.host.outputs[len(staged) :]), list[Stored]()
        for value in self._outputs:
            if value.device == "gpu":
                batches[value].ready = (ready,)
                batches[value].sources = sources_between(stage.buffers[value].form, first, end)
            batch = batches[value] if value.device == "gpu" else next(on_host)
            try:
                outputs.append(batch.copy() if batch in outputs else batch)
            except MemoryError:
                return None
        for _, part in parts:
            part.count(first, end, None)
        return outputs

    def _allocated(self, buffer: _Buffer) -> DeviceBatch:
        form, rows = buffer.form, slice(self.host.first, self.end)
        memory = self._stage.gpu.allocate(buffer.bytes[self._index])
        like = BatchForm(form.dtype, form.shapes[rows], form.layout)
        batch = DeviceBatch(like, buffer.offsets[rows] + memory.address, (memory,), exclusive=True)
        batch.sizes = form.sizes[rows]
        return batch
