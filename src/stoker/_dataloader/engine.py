"""Computes the images of parcels, on a planning thread and native workers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import torch

from stoker._compute.copy.plan import Copy, on_gpu
from stoker._compute.files.plan import ReadFiles, SizeEstimate
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import Origin, PipelineError, SampleError
from stoker._core.plan import Plan, settled
from stoker._core.random import Streams
from stoker._dataloader.parcels import PATH, PIXELS, Group, Parcel, as_form
from stoker._dataloader.placing import GpuUse, ends_on_gpu, runs_on_gpu
from stoker._device.batch import DeviceBatch
from stoker._engine.device_stage import DeviceStage
from stoker._engine.executor import StageRunner
from stoker._engine.invocation import attribute, on_host
from stoker._engine.profile.meter import Meter
from stoker._engine.stage import Stage
from stoker._engine.workers import URGENT
from stoker._features.images.sharing import share_of
from stoker._features.transforms.canvas import HW_ARRAY, Canvas
from stoker._features.transforms.decoding import decoded
from stoker._features.transforms.translating import replay, run
from stoker._io.packed import PathTable
from stoker._loading.export import as_one
from stoker._operators.draws import Draws
from stoker._util.forking import set_busy
from stoker._util.threads import Promise, TaskThread

_SPARE_STAGES = 2  # for a group that is run again


class Planned(NamedTuple):
    """A group whose last stage may still be running."""

    outputs: dict[int, Plan]  # by node
    stage: Stage | DeviceStage | None


Started = tuple[int, Promise[Planned]]  # with the group's seed


class Results:
    """A group's finished images."""

    def __init__(self, group: Group, outputs: dict[int, Plan]) -> None:
        self.places, self._nodes = group.places, group.work.nodes
        self._batches = {node: cast(Stored, settled(plan)) for node, plan in outputs.items()}
        self._rows = {place: row for row, place in enumerate(group.places)}
        self._flat = {
            node: _elements(batch)
            for node, batch in self._batches.items()
            if isinstance(batch, HostBatch)
        }

    def stacked(self, node: int) -> torch.Tensor | None:
        """Returns what stacking the node's images would give, if it can be done."""
        batch = self._batches[node]
        if batch.is_uniform and isinstance(batch, DeviceBatch):
            images = torch.from_dlpack(as_one(batch))
            return images[..., 0] if self._nodes[node].form.kind == HW_ARRAY else images
        if not batch.is_uniform or not hasattr(first := self.image(node, self.places[0]), "shape"):
            return None
        return self._flat[node].view(len(batch), *first.shape)

    def image(self, node: int, place: int) -> Any:
        """Returns one image, on the host: it may have to be stacked with ones that are there."""
        batch, row = self._batches[node], self._rows[place]
        if not isinstance(batch, HostBatch):
            rows = slice(row, row + 1)
            own = on_host(batch.viewed(batch.shapes[rows], batch.addresses[rows], "", None))
            return as_form(torch.from_numpy(own.sample(0)), self._nodes[node].form)
        start = (int(batch.addresses[row]) - batch.first_address) // batch.dtype.itemsize
        flat = self._flat[node][start : start + int(batch.sizes[row]) // batch.dtype.itemsize]
        return as_form(flat.view(batch.shapes[row].tolist()), self._nodes[node].form)


def _elements(batch: HostBatch) -> torch.Tensor:
    # Pinned memory must stay PyTorch's own tensor, for it to know of copies that are under way.
    owner = batch.owners.base
    memory = owner if isinstance(owner, torch.Tensor) else torch.from_numpy(batch.owners)
    return memory.view(getattr(torch, batch.dtype.name))


class Engine:
    """Serves one epoch. `pinning` is the index of the accelerator to pin outputs for."""

    def __init__(
        self, origin: Origin, threads: int, depth: int, pinning: int | None, use: GpuUse | None
    ) -> None:
        self._origin, self._pinning, self._use = origin, pinning, use
        meter = Meter(origin.brief, threads, depth)
        self._runner = StageRunner(
            threads, depth + _SPARE_STAGES, True, None if use is None else use.gpu, meter
        )
        self._planner = TaskThread("stoker-planner", self._runner.workers.check_running)
        self._estimate = SizeEstimate()

    def start(self, parcel: Parcel, seeds: Sequence[int]) -> list[Started]:
        """Each group has a seed."""
        self._runner.memory.next_batch()
        return [
            (seed, self._submit(parcel, group, seed, group is parcel.groups[-1]))
            for group, seed in zip(parcel.groups, seeds, strict=True)
        ]

    def finish(
        self, parcel: Parcel, started: list[Started]
    ) -> tuple[list[Results], dict[int, str]]:
        """Returns each group's results, and the cause for each sample that has none."""
        results, causes = [], dict[int, str]()
        for group, (seed, promise) in zip(parcel.groups, started, strict=True):
            outputs: dict[int, Plan] = {}
            while group.places and not outputs:
                try:
                    planned = promise.result()
                    if planned.stage is not None:
                        planned.stage.finish()
                    outputs = planned.outputs
                except PipelineError as error:
                    rows = error.bad_samples or dict.fromkeys(
                        range(len(group.places)), ("", str(error))
                    )
                    causes |= {group.places[row]: why for row, (_, why) in rows.items()}
                    if (group := group.without(list(rows))).places:
                        promise = self._submit(parcel, group, seed, False)
            results.append(Results(group, outputs))
        return results, causes

    def stop(self) -> None:
        self._planner.end()
        self._runner.stop(self._planner.thread)

    def _submit(self, parcel: Parcel, group: Group, seed: int, is_last: bool) -> Promise[Planned]:
        promise: Promise[Planned] = Promise()
        self._planner.put(
            partial(_fulfil, promise, partial(self._plan, parcel, group, seed, is_last))
        )
        return promise

    def _plan(self, parcel: Parcel, group: Group, seed: int, is_last: bool) -> Planned:
        """Only a batch's last stage is left to run, since the workers have few slots."""
        self._runner.workers.check_running()
        try:
            outputs = self._outputs(parcel, group, self._streams(parcel, group, seed))
        except SampleError as error:
            raise self._origin.failure_on([(error.sample, "", error)]) from error
        except PipelineError:
            raise
        except Exception as error:
            raise self._origin.failure(error) from error
        runner, targets = self._runner, list(outputs.values())
        stage: Stage | DeviceStage
        if targets[0].device == "gpu":
            stage = runner.launch(targets, not is_last)
        else:
            allocate = runner.memory.allocate if self._pinning is None else self._pinned
            priority = next(runner.priorities) if is_last else URGENT
            schedule, memory = runner.schedule(targets), dict.fromkeys(targets, allocate)
            stage = Stage(runner.workers, priority, runner.memory.allocate, schedule, memory)
        if not is_last:
            stage.finish()
        return Planned(outputs, stage if is_last else None)

    def _streams(self, parcel: Parcel, group: Group, seed: int) -> Streams:
        """A sample's index counts beside its position, so ranks with one seed draw differently."""
        indices, position, _ = parcel.request
        numbers = np.array([indices[place] for place in group.places], object)
        own = numbers.astype(np.int64) if isinstance(numbers[0], int | np.integer) else 0
        keys = (own << 32) + np.add(group.places, position)
        return Streams.at(seed, group.work.ordinal, keys)

    def _outputs(self, parcel: Parcel, group: Group, streams: Streams) -> dict[int, Plan]:
        work, outputs = group.work, dict[int, Plan]()
        is_uploaded = self._use is not None and ends_on_gpu(parcel, group)
        source = self._source(
            parcel, group, self._use if is_uploaded and runs_on_gpu(group) else None
        )
        canvases = [Canvas(source, work.form, Draws(streams))]
        for number, node in enumerate(work.nodes):
            canvases.append(canvas := canvases[node.parent + 1].fork(Draws(streams.fork(number))))
            replay(canvas, [edits[number] for edits in group.edits])
            run(canvas, node.steps)
            if canvas.form != node.form:
                raise ValueError(f"it gave a {canvas.form}, where a {node.form} was foreseen")
            if node.is_output:
                result = on_gpu(canvas.result()) if is_uploaded else canvas.result()
                is_own = isinstance(result, Plan) and result not in outputs.values()
                outputs[number] = cast(Plan, result) if is_own else Copy(result)
                attribute(outputs[number], self._origin)
        return outputs

    def _source(self, parcel: Parcel, group: Group, use: GpuUse | None) -> Value:
        encoded: Value
        if group.work.source == PIXELS:
            pixels = HostBatch.of_samples(group.items, "HWC")
            return pixels if use is None else on_gpu(pixels)
        if group.work.source == PATH:
            files = PathTable.of_names(group.items).select(np.arange(len(group.items)), ".")
            encoded = ReadFiles(files, self._estimate)
        else:
            encoded = HostBatch.of_samples(group.items)
        places = np.add(group.places, parcel.request.position)
        share = None if use is None else partial(share_of, use.jpeg, places)
        return decoded(encoded, group.work.form.channels, self._compute, share)

    def _compute(self, value: Value) -> HostBatch:
        """Runs a plan now, and keeps its inputs."""
        assert isinstance(value, Plan)
        attribute(value, self._origin)
        inputs = [it for it in value.inputs if isinstance(it, Plan)]
        self._runner.launch([*inputs, value], True).finish()
        return on_host(value)

    def _pinned(self, size: int) -> Array:
        """This has never run on a real GPU."""
        torch.accelerator.set_device_index(self._pinning)  # or this thread would use the first
        return torch.empty(size, dtype=torch.uint8, pin_memory=True).numpy()


def _fulfil(promise: Promise[Planned], plan: Callable[[], Planned]) -> None:
    was_busy = set_busy(True)
    try:
        promise.set_result(plan())
    except BaseException as error:
        promise.set_exception(error)
        del promise  # or an error that nobody collects would form a cycle through this frame
    finally:
        set_busy(was_busy)
