"""What each rank does with `stoker.DataLoader` under each framework, for the tests to judge."""

import json
import os
import sys
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import accelerate
import lightning
import torch
import transformers
from torchvision import datasets
from torchvision.transforms import v2

import stoker
from stoker._dataloader.engine import Engine

RECORDS, BATCH = 16, 2


class Photos(datasets.ImageFolder):
    """A folder whose labels are its indices."""

    def __init__(self, root):
        super().__init__(root / "photos", v2.Compose([v2.RandomResizedCrop(2), v2.PILToTensor()]))
        self.samples = [(path, index) for index, (path, _) in enumerate(self.samples)]


class Named(Photos):
    def __getitem__(self, index):
        return dict(zip(("pixels", "labels"), super().__getitem__(index), strict=True))


def loader(root, **settings):
    return stoker.DataLoader(Photos(root), BATCH, shuffle=True, num_threads=1, **settings)


@contextmanager
def watched(seen):
    """Notes which indices the engine has computed."""
    start, seen["native"] = Engine.start, []

    def noting(engine, parcel, seeds):
        seen["native"] += parcel.request.indices
        return start(engine, parcel, seeds)

    Engine.start = noting
    try:
        yield seen
    finally:
        Engine.start = start


def noted(batch):
    return [batch[1].tolist(), batch[0].flatten().tolist()]


class Module(lightning.LightningModule):
    def __init__(self, new_loader):
        super().__init__()
        self.weight, self.seen, self.new_loader = (
            torch.nn.Parameter(torch.zeros(())),
            [],
            new_loader,
        )

    def train_dataloader(self):
        return self.new_loader()

    def training_step(self, batch, _):
        self.seen.append([self.current_epoch, *noted(batch)])
        return self.weight * 2

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fitted(folder, new_loader, resume=None, ranks=1, **settings):
    saving = lightning.pytorch.callbacks.ModelCheckpoint(
        folder / ("again" if resume else "first"), "{step}", every_n_train_steps=1, save_top_k=-1
    )
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=ranks,
        strategy="ddp" if ranks > 1 else "auto",
        max_epochs=2,
        callbacks=[saving],
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **settings,
    )
    path = resume and folder / "first" / f"step={resume}.ckpt"
    trainer.fit(module := Module(new_loader), ckpt_path=path)
    return module.seen


def stops(ranks):
    """Returns steps within the first epoch, at its end, and within the second."""
    steps = RECORDS // BATCH // ranks
    return 1, steps, steps + 2


def with_lightning(root, ranks):
    def fit(resume=None):
        return fitted(
            root / "lightning",
            lambda: loader(root, generator=torch.Generator().manual_seed(1), num_workers=1),
            resume,
            ranks,
        )

    with watched({}) as seen:
        seen["steps"] = [it[1:] for it in fit()]
    return seen | {"resumed": [[it[1:] for it in fit(step)] for step in stops(ranks)]}


def with_accelerate(root, ranks, name, **settings):
    def run(done=0):
        torch.manual_seed(done * ranks + int(os.environ.get("RANK", 0)))  # each draws its own
        configuration = accelerate.DataLoaderConfiguration(
            use_stateful_dataloader=True, use_seedable_sampler=True, data_seed=3, **settings
        )
        accelerator = accelerate.Accelerator(cpu=True, dataloader_config=configuration)
        batches, steps = accelerator.prepare(loader(root)), []
        if done:
            accelerator.load_state(root / name / str(done))
        for _ in range(done // len(batches), 2):
            for batch in batches:
                steps.append(noted(batch))
                if not done and len(steps) in stops(ranks):
                    accelerator.save_state(root / name / str(len(steps)))
                    accelerator.wait_for_everyone()
        return steps

    with watched({}) as seen:
        seen["steps"] = run()
    return seen | {"resumed": [run(step) for step in stops(ranks)]}


def skipping(root):
    configuration = accelerate.DataLoaderConfiguration(use_seedable_sampler=True, data_seed=3)
    accelerator = accelerate.Accelerator(cpu=True, dataloader_config=configuration)
    batches = accelerator.prepare(loader(root))
    whole = [it[1].tolist() for it in islice(batches, 4)]
    with watched({"whole": whole}) as seen:
        seen["rest"] = [it[1].tolist() for it in accelerator.skip_first_batches(batches, 2)]
    return seen


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []

    def forward(self, pixels, labels):
        self.seen.append([labels.tolist()])
        return {"loss": self.weight * 2}


class Overriding(transformers.Trainer):
    def get_train_dataloader(self):
        return self.accelerator.prepare(stoker.DataLoader(self.train_dataset, BATCH, True))


def with_trainer(root, ranks, kind):
    def run(done=None):
        arguments = transformers.TrainingArguments(
            folder := root / kind.__name__,
            per_device_train_batch_size=BATCH,
            num_train_epochs=2,
            save_steps=1,
            save_strategy="no" if done else "steps",
            use_cpu=True,
            report_to="none",
            disable_tqdm=True,
            ddp_backend="gloo" if ranks > 1 else None,
        )
        trainer = kind(Model(), arguments, train_dataset=Named(root))
        trainer.train(done and str(folder / f"checkpoint-{done}"))
        return trainer.model.seen

    with watched({}) as seen:
        seen["steps"] = run()
    return seen | {"resumed": [run(step) for step in stops(ranks)]}


def run(root, ranks):
    seen = {
        "override": with_trainer(root, ranks, Overriding),
        "shard": with_accelerate(root, ranks, "shard"),
        "dispatch": with_accelerate(root, ranks, "dispatch", dispatch_batches=True),
        "skipping": skipping(root),
        "lightning": with_lightning(root, ranks),
    }
    if torch.utils.data.DataLoader is stoker.DataLoader:
        seen["unchanged"] = with_trainer(root, ranks, transformers.Trainer)
    return seen


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / f"{os.environ['RANK']}.json").write_text(json.dumps(run(folder, 2)))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
