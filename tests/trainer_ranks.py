"""What each rank does with Hugging Face's Trainer. It saves what it saw, for the tests to judge."""

import json
import os
import sys
from pathlib import Path

import accelerate
import torch
import transformers

import stoker
from stoker import fn

RECORDS = 17


def loader(root, **options):
    @stoker.pipeline_def(batch_size=4, num_threads=1)
    def graph():
        labels = fn.readers.file(files=[root / "data"] * RECORDS, labels=range(RECORDS))[1]
        return {"noise": fn.random.uniform(), "labels": fn.cast(labels[0], dtype=torch.long)}

    return stoker.Loader(graph(), framework="torch", **options)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []

    def forward(self, noise, labels):
        if self.training:
            self.seen.append([labels.tolist(), noise.tolist()])
        logits = labels[:, None] + self.weight
        return {"loss": (logits**2).mean(), "logits": logits}


class Trainer(transformers.Trainer):
    def get_train_dataloader(self):
        return self.accelerator.prepare(self.train_dataset)

    def get_eval_dataloader(self, eval_dataset=None):
        return self.eval_dataset if eval_dataset is None else eval_dataset


def trained(root, resume=None):
    arguments = transformers.TrainingArguments(
        root / "runs",
        num_train_epochs=2,
        gradient_accumulation_steps=2,
        save_steps=1,
        eval_strategy="epoch",
        learning_rate=0.1,
        use_cpu=True,
        report_to="none",
        disable_tqdm=True,
        ddp_backend="gloo" if "RANK" in os.environ else None,
    )
    training = loader(root, shuffle=True)
    if resume is None:
        next(iter(training))  # as people do, to have a look
    trainer = Trainer(
        Model(),
        arguments,
        train_dataset=training,
        eval_dataset=loader(root),
        compute_metrics=lambda it: {"labels": " ".join(map(str, it.label_ids))},
    )
    trainer.train(resume and str(root / "runs" / f"checkpoint-{resume}"))
    return trainer


def by_hand(root):
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=4)
    steps, syncs = accelerator.prepare(loader(root, shuffle=True, seed=3)), []
    whole = []
    for step in steps:
        with accelerator.accumulate():
            whole.append(step["labels"].tolist())
            syncs.append(accelerator.sync_gradients)
    steps.set_epoch(0)
    rest = [step["labels"].tolist() for step in accelerator.skip_first_batches(steps, 2)]
    return {"whole": whole, "rest": rest, "syncs": syncs}


def run(root):
    trainer = trained(root)
    seen = {"steps": trainer.model.seen, "weight": trainer.model.weight.item()}
    seen["metrics"] = trainer.evaluate()
    seen["padded"] = trainer.evaluate(loader(root, last_batch="pad"))
    seen["examples"] = trainer.num_examples(trainer.train_dataset)
    last = trainer.state.global_step
    for name, step in ("first", 1), ("between", last // 2), ("second", last // 2 + 1):
        model = trained(root, step).model
        seen[name] = {"steps": model.seen, "weight": model.weight.item()}
    return seen | by_hand(root)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / f"{os.environ['RANK']}.json").write_text(json.dumps(run(folder)))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
