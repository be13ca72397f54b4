"""What each of four ranks does under torchrun, in one device mesh after another."""

import gc
import json
import sys
from pathlib import Path

import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

import stoker
from stoker import fn


@stoker.pipeline_def(batch_size=4, num_threads=1)
def augmented():
    return fn.readers.dataset(range(16), random_shuffle=True) + fn.random.uniform(range=[0, 0.5])


def epoch(names):
    gc.unfreeze()
    gc.collect()
    loader = stoker.Loader(augmented())
    _mesh = init_device_mesh("cpu", (2, 2) if len(names) == 2 else (4,), mesh_dim_names=names)
    if names == ("tp",):
        gc.freeze()
    try:
        return [value for step in loader for value in step.tolist()]
    except RuntimeError as error:
        return str(error)


if __name__ == "__main__":
    dist.init_process_group("gloo")
    meshes = "dp tp", "tensor_parallel data", "tp", "replicate shard", "x y"
    seen = {names: epoch(tuple(names.split())) for names in meshes}
    Path(sys.argv[1], f"{dist.get_rank()}.json").write_text(json.dumps(seen))
    dist.destroy_process_group()
