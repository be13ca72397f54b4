"""Lists a batch's stages and kernels after rewriting.

The rewrite rules depend on shapes, so this computes a batch.
"""

from collections.abc import Sequence

from stoker._compute import rewrite
from stoker._compute.rewrite import Scheduled
from stoker._core.plan import Plan
from stoker._engine.device_stage import DeviceStage
from stoker._engine.executor import StageRunner
from stoker._engine.planner import NodePlanner, Request
from stoker._engine.profile.meter import Meter
from stoker._engine.program import Program
from stoker._engine.stage import Stage, merged_origins


def explain(program: Program, request: Request, threads: int, rewrites: bool) -> str:
    meter = Meter()
    runner = StageRunner(threads, 1, rewrites, program.gpu, meter)
    lines: list[str] = []
    unseen = {(node.origin.operator, node.origin.line): None for node in program.nodes}

    def launch(targets: Sequence[Plan], is_urgent: bool) -> Stage | DeviceStage:
        stage = rewrite.rewritten(targets) if rewrites else rewrite.as_written(targets)
        number = 1 + sum(line.startswith("stage") for line in lines)
        lines.append(f"stage {number}, {len(targets[0])} samples")
        for step in stage:
            origins = merged_origins(step.value, stage)
            operators = dict.fromkeys((at.operator, at.line) for at in origins)
            lines.append(f"  {_describe(step)}: {_listed(operators)}")
            for operator in operators:
                unseen.pop(operator, None)
        return runner.launch(targets, is_urgent)

    try:
        NodePlanner(program, launch, meter).plan(request).finish()
    finally:
        runner.stop()
    if unseen:
        lines.append(f"without a kernel: {_listed(unseen)}")
    return "\n".join(lines)


def _describe(step: Scheduled) -> str:
    value, plan, window = step
    text = f"{plan.device} {type(plan).__name__}"
    if window is not None and (whole := int(value.sizes.sum())):
        text += f", {int(plan.sizes.sum()) / whole:.0%} of its output"
    return text


def _listed(operators: dict[tuple[str, int], None]) -> str:
    return " + ".join(f"{name} (line {line})" for name, line in operators)
