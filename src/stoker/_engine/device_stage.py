"""A stage that has work for the GPU: host steps, then uploads, then kernels.

The planner starts the host's part and allocates. The launcher thread does the rest, so that the
planner can go on to the next batch. Nothing here waits for the GPU.
"""

from collections.abc import Callable, Sequence

from stoker._core.batch import Batch, Stored, Value
from stoker._device.batch import DeviceBatch, copy_samples
from stoker._device.gpu import Gpu
from stoker._engine.launches import Launches
from stoker._engine.promise import Promise
from stoker._engine.routing import GpuRoute
from stoker._engine.stage import Stage, blame
from stoker._engine.video_routing import VideoRoute
from stoker._plans.plan import Allocate, Plan, Window, settled
from stoker._plans.rewrite import Scheduled
from stoker._plans.transfer import Upload

# Starts host steps, given the values that need buffers and where to get each.
StartHost = Callable[[Sequence[Scheduled], dict[Plan, Allocate]], Stage]


class DeviceStage:
    def __init__(
        self,
        schedule: Sequence[Scheduled],
        targets: Sequence[Plan],
        gpu: Gpu,
        allocate: Allocate,
        start_host: StartHost,
    ) -> None:
        self._gpu, self._targets, self._start_host = gpu, targets, start_host
        self._launched: Promise[None] = Promise()
        self._launches = Launches(gpu)
        self._batches: dict[Value, DeviceBatch] = {}
        self._uploads: dict[Plan, DeviceBatch] = {}  # by the host's value
        self._routes: dict[Plan, GpuRoute] = {}
        self._videos: dict[Plan, VideoRoute] = {}
        self._earlier: list[DeviceBatch] = []

        on_host = {item.value: item for item in schedule if item.plan.device == "cpu"}
        windows: dict[Value, Window | None] = {}
        for value, plan, window in schedule:
            try:
                if isinstance(plan, Upload):
                    staged = on_host[plan.inputs[0]]  # type: ignore[index]
                    on_host[staged.value] = self._add_upload(value, staged)
                    self._batches[value].layout = plan.layout  # which a rule may have changed
                    windows[value] = staged.window
                elif plan.device == "gpu":
                    self._add_kernel(value, plan, list(map(windows.get, plan.inputs)), allocate)
                    windows[value] = window
            except MemoryError as error:
                raise blame(plan, error) from error

        places = dict.fromkeys(self._uploads, gpu.allocate_pinned) | {
            target: allocate for target in targets if target in on_host
        }
        self._host = start_host(list(on_host.values()), places) if on_host else None

    def _add_upload(self, value: Plan, staged: Scheduled) -> Scheduled:
        """Returns what is left for the host to do."""
        batch = DeviceBatch.packed(staged.plan, self._gpu)
        self._batches[value] = self._uploads[staged.value] = batch
        if (video := VideoRoute.of(staged, batch)) is not None:
            self._videos[staged.value] = video
            return video.for_host()
        if (route := GpuRoute.of(staged, batch)) is None:
            return staged
        self._routes[staged.value] = route
        return route.for_host()

    def _add_kernel(
        self, value: Plan, plan: Plan, stored: list[Window | None], allocate: Allocate
    ) -> None:
        operands = [DeviceBatch.packed(plan, self._gpu)]
        for source in map(settled, plan.inputs):
            if isinstance(source, DeviceBatch):
                self._earlier.append(source)
            operands.append(source if isinstance(source, DeviceBatch) else self._batches[source])
        self._batches[value] = operands[0]
        self._launches.add(plan.step(stored, allocate), operands)

    def launch(self) -> None:
        """Runs on the launcher thread."""
        try:
            self._launch()
        except BaseException as error:
            self._launched.fail(error)
        else:
            self._launched.keep(None)

    def _launch(self) -> None:
        gpu, driver = self._gpu, self._gpu.driver
        used: list[object] = [[batch.owners for batch in (*self._batches.values(), *self._earlier)]]
        try:
            try:
                # The GPU decodes its share while the workers decode theirs.
                used += [route.start() for route in self._routes.values()]
            finally:
                driver.wait(gpu.copy_stream, driver.record(gpu.decode_stream))
                staged = self._wait_for_host()
            used.append(staged)
            for value, batch in self._uploads.items():
                route = self._routes.get(value)
                chosen = None if route is None else ~route.is_on_gpu
                if value in self._videos:
                    chosen = self._videos.pop(value).convert(used)
                copy_samples(gpu, batch, staged[value], gpu.copy_stream, chosen)
                if route is not None and route.is_refused.any():
                    again = self._start_host([route.for_refused()], {value: gpu.allocate_pinned})
                    used.append(redone := again.wait()[value])
                    copy_samples(gpu, batch, redone, gpu.copy_stream, route.is_refused)
            for batch in self._earlier:
                batch.order_before(gpu.kernel_stream)
            self._launches.run(used)
        finally:
            # Also after a failure, since part of the work may be queued.
            driver.wait(gpu.kernel_stream, driver.record(gpu.copy_stream))
            ready = gpu.hold(gpu.kernel_stream, used)
        self.ready = (ready,)
        for batch in self._batches.values():
            batch.ready = self.ready

    def _wait_for_host(self) -> dict[Plan, Batch]:
        return {} if self._host is None else self._host.wait()

    @property
    def is_done(self) -> bool:
        """Whether the host has done its part."""
        return self._launched.is_settled

    def finish(self) -> None:
        """Gives each target its result."""
        for target, batch in self.wait().items():
            target.result = batch

    def wait(self) -> dict[Plan, Stored]:
        """The results, which on the GPU are ready only from their events onwards."""
        self._launched.result()
        on_host = {} if self._host is None else self._host.results
        return {
            target: self._batches[target] if target.device == "gpu" else on_host[target]
            for target in self._targets
        }
