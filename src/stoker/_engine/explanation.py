"""Says what a batch comes to after rewriting. The rules depend on shapes, so this runs one."""

from collections.abc import Iterator, Sequence

from stoker._core.batch import Value
from stoker._engine.device_stage import DeviceStage
from stoker._engine.executor import Request, Runner
from stoker._engine.planner import Planner
from stoker._engine.program import Program
from stoker._engine.stage import Stage
from stoker._plans import rewrite
from stoker._plans.plan import Plan
from stoker._plans.rewrite import Scheduled


def explain(program: Program, request: Request, threads: int, rewrites: bool) -> str:
    runner = Runner(threads, 1, rewrites, program.gpu)
    lines: list[str] = []
    unseen = {(node.origin.operator, node.origin.line): None for node in program.nodes}

    def launch(targets: Sequence[Plan], is_urgent: bool) -> Stage | DeviceStage:
        stage = rewrite.rewritten(targets) if rewrites else rewrite.as_written(targets)
        number = 1 + sum(line.startswith("stage") for line in lines)
        lines.append(f"stage {number}, {len(targets[0])} samples")
        for step in stage:
            origins = [plan.origin for plan in _merged(step.value, {item.value for item in stage})]
            operators = dict.fromkeys((at.operator, at.line) for at in origins if at is not None)
            lines.append(f"  {_describe(step)}: {_listed(operators)}")
            for operator in operators:
                unseen.pop(operator, None)
        return runner.launch(targets, is_urgent)

    try:
        Planner(program, launch).plan(*request).finish()
    finally:
        runner.stop()
    if unseen:
        lines.append(f"without a kernel: {_listed(unseen)}")
    return "\n".join(lines)


def _merged(value: Plan, scheduled: set[Plan], seen: set[Value] | None = None) -> Iterator[Plan]:
    """The plans that were merged into the one that computes `value`, in order."""
    seen = set() if seen is None else seen
    for source in value.inputs:
        if isinstance(source, Plan) and source.result is None and source not in scheduled | seen:
            seen.add(source)
            yield from _merged(source, scheduled, seen)
    yield value


def _describe(step: Scheduled) -> str:
    value, plan, window = step
    text = f"{plan.device} {type(plan).__name__}"
    if window is not None and (whole := int(value.sizes.sum())):
        text += f", {int(plan.sizes.sum()) / whole:.0%} of its output"
    return text


def _listed(operators: dict[tuple[str, int], None]) -> str:
    return " + ".join(f"{name} (line {line})" for name, line in operators)
