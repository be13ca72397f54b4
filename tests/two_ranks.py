"""What each of two ranks does under torchrun. It saves what it saw, for the tests to judge."""

import json
import os
import sys
from pathlib import Path

import lightning
import torch
import torch.distributed as dist

import stoker
from stoker import fn

ROOT, RANK = Path(sys.argv[1]), int(os.environ["RANK"])


def loader(folder="photos", batch_size=4, sampler=None, pipeline_seed=RANK, **options):
    @stoker.pipeline_def(batch_size=batch_size, num_threads=1, seed=pipeline_seed)
    def labels():
        return fn.readers.file(file_root=ROOT / folder, sampler=sampler)[1]

    options = {"shuffle": None if sampler else True, "extras": ["index", "valid"]} | options
    return stoker.Loader(labels(), framework="torch", **options)


def valid_records(batch):
    dist.barrier()  # hangs if one rank takes more steps
    return batch[1][batch[2]].tolist()


def epoch(batches):
    return list(map(valid_records, batches))


def refusal(batches):
    try:
        epoch(batches)
    except RuntimeError as error:
        return str(error)


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.steps = torch.nn.Parameter(torch.zeros(())), []

    def training_step(self, batch):
        self.steps.append(valid_records(batch))
        return self.weight * 2

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def fit(resume=None):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        ROOT, "{step}", save_top_k=-1, every_n_train_steps=1, enable_version_counter=False
    )
    trainer = lightning.Trainer(
        accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, logger=False, callbacks=[saver]
    )
    trainer.fit(model := Recorder(), loader(), ckpt_path=resume)
    return model.steps


def main():
    assert not dist.is_initialized()  # so the first loader is older than the job
    seen = {"lightning": fit(), "lightning resumed": fit(ROOT / "step=1.ckpt")}
    seen |= {policy: epoch(loader(last_batch=policy)) for policy in ("partial", "pad", "drop")}
    seen["sampler"] = epoch(loader(sampler=torch.utils.data.RandomSampler(range(17))))
    seen["shared seeds"] = [epoch(loader(pipeline_seed=seed)) for seed in (1, 1, 2)]
    batches = torch.utils.data.BatchSampler(torch.utils.data.RandomSampler(range(17)), 3, False)
    seen["batch sampler"] = epoch(loader(batch_sampler=batches, shuffle=None))
    if RANK == 0:
        seen["alone"] = [step[1].tolist() for step in loader(rank=0, world_size=1)]
    (ahead := loader()).set_epoch(RANK)
    generator = torch.Generator().manual_seed(RANK)
    seen["refusals"] = {
        "count": refusal(loader(["photos", "fewer"][RANK])),
        "names": refusal(loader(["photos", "renamed"][RANK])),
        "batch size": refusal(loader(batch_size=4 + RANK)),
        "seed": refusal(loader(seed=RANK)),
        "told": refusal(loader(seed=RANK, rank=RANK, world_size=2)),
        "shuffle": refusal(loader(shuffle=RANK == 0)),
        "sampler": refusal(
            loader(sampler=torch.utils.data.RandomSampler(range(17), generator=generator))
        ),
        "last batch": refusal(loader(last_batch=["pad", "drop"][RANK])),
        "epoch": refusal(ahead),
    }
    (ROOT / f"{RANK}.json").write_text(json.dumps(seen))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
