"""Runs a function from a batch to a plan as a pipeline, for plans that no operator exposes."""

from support import run

from stoker._core.operator import Operator
from stoker._core.schema import Input
from stoker._graph.nodes import call_for_each


def run_plan(plan, images, put=lambda node: node, layout="HWC"):
    class Planned(Operator):
        name = "planned"
        inputs = (Input("input", "Images."),)
        is_samplewise = False

        def plan(self, images):
            return plan(images)

    def graph(_, node):
        return call_for_each(Planned, [put(node)], {}, "it")

    return run(graph, images, layout=layout, prefetch_queue_depth=1)
