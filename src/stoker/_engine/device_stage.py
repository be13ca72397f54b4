"""A stage that has work for the GPU: host steps, then uploads, then kernels.

The planner starts the host's part and allocates. The launcher thread does the rest, so that the
planner can go on to the next batch. Nothing here waits for the GPU.
"""

from collections.abc import Callable, Sequence

from stoker._compute.copy.plan import Upload
from stoker._compute.rewrite import Scheduled
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.plan import Allocate, GpuPart, GpuRoute, Plan, Window, settled
from stoker._device.batch import DeviceBatch, copy_samples
from stoker._device.gpu import Gpu
from stoker._device.launches import Launches
from stoker._engine.gpu_parts import PartRoute, with_parts
from stoker._engine.stage import Stage, blame
from stoker._util.threads import Promise

# This starts host steps, given the values that need buffers and where to get each.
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
        self._routes: dict[Plan, tuple[GpuRoute, Scheduled]] = {}
        self._earlier: list[DeviceBatch] = []

        schedule, parts = with_parts(schedule, targets, gpu)
        on_host = {item.value: item for item in schedule if item.plan.device == "cpu"}
        windows: dict[Value, Window | None] = {}
        for value, plan, window in schedule:
            try:
                if isinstance(plan, Upload):
                    staged = on_host[plan.inputs[0]]  # type: ignore[index]
                    on_host[staged.value] = self._add_upload(value, staged, parts.get(staged.value))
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

    def _add_upload(self, value: Plan, staged: Scheduled, part: GpuPart | None) -> Scheduled:
        """Allocates an upload's target, and returns what is left for the host to do."""
        batch = DeviceBatch.packed(staged.plan, self._gpu)
        self._batches[value] = self._uploads[staged.value] = batch
        route = (
            staged.plan.gpu_route(batch) if part is None else PartRoute(staged.plan, part, batch)
        )
        if route is None:
            return staged
        self._routes[staged.value] = route, staged
        return staged._replace(plan=route.for_host)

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
        """Queues the GPU's work. It runs on the launcher thread."""
        try:
            self._launch()
        except BaseException as error:
            self._launched.set_exception(error)
        else:
            self._launched.set_result(None)

    def _launch(self) -> None:
        gpu, driver = self._gpu, self._gpu.driver
        used: list[object] = [[batch.owners for batch in (*self._batches.values(), *self._earlier)]]
        try:
            try:
                # The GPU decodes its share while the workers decode theirs.
                for route, _ in self._routes.values():
                    route.start(used)
            finally:
                driver.wait(gpu.copy_stream, driver.record(gpu.decode_stream))
                staged = self._wait_for_host()
            used.append(staged)
            for value, batch in self._uploads.items():
                self._upload(value, batch, staged[value], used)
            for batch in self._earlier:
                batch.order_before(gpu.kernel_stream)
            self._launches.run(used)
        finally:
            # This runs after a failure too, since part of the work may be queued.
            driver.wait(gpu.kernel_stream, driver.record(gpu.copy_stream))
            ready = gpu.hold(gpu.kernel_stream, used)
        self.ready = (ready,)
        for batch in self._batches.values():
            batch.ready = self.ready

    def _upload(
        self, value: Plan, target: DeviceBatch, staged: HostBatch, used: list[object]
    ) -> None:
        gpu = self._gpu
        if value not in self._routes:
            return copy_samples(gpu, target, staged, gpu.copy_stream)
        # A route may hold a decoder's surfaces, which are few, so only `used` keeps it from here.
        route, scheduled = self._routes.pop(value)
        copy_samples(gpu, target, staged, gpu.copy_stream, route.finish(used))
        if (leftover := route.leftover()) is not None:
            plan, samples = leftover
            again = self._start_host([scheduled._replace(plan=plan)], {value: gpu.allocate_pinned})
            used.append(redone := again.wait()[value])
            copy_samples(gpu, target, redone, gpu.copy_stream, samples)

    def _wait_for_host(self) -> dict[Plan, HostBatch]:
        return {} if self._host is None else self._host.wait()

    @property
    def is_done(self) -> bool:
        """Whether the host has done its part."""
        return self._launched.is_done

    def finish(self) -> None:
        """Gives each target its result."""
        for target, batch in self.wait().items():
            target.result = batch

    def wait(self) -> dict[Plan, Stored]:
        """Returns the results. Those on the GPU are ready only after their events."""
        self._launched.result()
        on_host = {} if self._host is None else self._host.results
        return {
            target: self._batches[target] if target.device == "gpu" else on_host[target]
            for target in self._targets
        }
