"""`stoker.Loader` under Lightning's trainer."""

import re
import runpy
import sys

import numpy as np
import pytest
from support import ROOT, build, class_folders

import stoker
from stoker import fn

torch = pytest.importorskip("torch")
lightning = pytest.importorskip("lightning")

EXAMPLES = ROOT / "examples"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.trained, self.validated = [], []

    def training_step(self, batch):
        self.trained.append((self.current_epoch, batch[0].tolist(), batch[1].tolist()))
        return self.weight * 2

    def on_validation_epoch_start(self):
        self.validated.append([])

    def validation_step(self, batch):
        self.validated[-1] += batch[1].tolist()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


@pytest.fixture
def read(tmp_path):
    class_folders(tmp_path / "photos", 10)

    def graph(lib):
        return fn.readers.file(file_root=tmp_path / "photos")[1] + fn.random.uniform()

    def make(seed=None, batch_size=4, **options):
        return stoker.Loader(
            build(graph, seed=seed, batch_size=batch_size),
            framework="torch",
            extras=["index"],
            **options,
        )

    return make


def fit(train, val=None, resume=None, folder=None, when=None, **options):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        folder, "{step}", save_top_k=-1, **when or {}
    )
    lightning.Trainer(
        accelerator="cpu",
        max_epochs=3,
        logger=False,
        callbacks=[saver] if folder else [],
        enable_checkpointing=bool(folder),
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    ).fit(model := Recorder(), train, val, ckpt_path=resume)
    return model


def test_epochs_are_whole_after_the_sanity_check(read):
    model = fit(read(shuffle=True), read())
    assert model.validated == [[*range(8)]] + [[*range(10)]] * 3
    epochs = [[i for at, _, step in model.trained if at == n for i in step] for n in range(3)]
    assert [sorted(epoch) for epoch in epochs] == [[*range(10)]] * 3
    assert epochs[0] != epochs[1] != epochs[2]


@pytest.mark.parametrize(
    ("when", "options"),
    [
        ({"every_n_train_steps": 1}, {}),
        ({}, {}),
        ({"save_on_train_epoch_end": True}, {}),
        ({"save_on_train_epoch_end": False}, {}),
        ({"save_on_train_epoch_end": False}, {"val_check_interval": 1}),
        ({"every_n_train_steps": 1}, {"limit_train_batches": 2}),
        ({"every_n_train_steps": 1}, {"limit_val_batches": 0}),
    ],
    ids=str,
)
def test_resuming_from_every_checkpoint(read, tmp_path, when, options):
    # Between epochs, Lightning tells a loader only the epoch. Otherwise the state has the seed.
    seed = 3 if when in ({}, {"save_on_train_epoch_end": True}) else None
    whole = fit(read(seed, shuffle=True), read(), None, tmp_path / "saved", when, **options).trained
    checkpoints = {int(path.stem[5:]): path for path in (tmp_path / "saved").iterdir()}
    assert len(checkpoints) >= 3
    for step, path in sorted(checkpoints.items())[:6]:
        assert fit(read(seed, shuffle=True), read(), path, **options).trained == whole[step:], step


def test_another_batch_size_is_refused_in_mid_epoch_and_works_between_epochs(read, tmp_path):
    fit(read(3, shuffle=True), None, None, tmp_path / "steps", {"every_n_train_steps": 1})
    with pytest.raises(RuntimeError, match="steps had 4 samples, and this batch size"):
        fit(read(3, 2, shuffle=True), None, tmp_path / "steps/step=1.ckpt")
    whole = fit(read(3, shuffle=True), None, None, tmp_path / "epochs").trained
    for size in 2, 5:
        rest = fit(read(3, size, shuffle=True), None, tmp_path / "epochs/step=3.ckpt").trained
        assert [(at, i) for at, _, step in rest for i in step] == [
            (at, i) for at, _, step in whole[3:] for i in step
        ]


def test_a_pipeline_without_a_reader(tmp_path):
    def source(info):
        if info.iteration == 3:
            raise StopIteration
        return np.full(4, 10 * info.epoch_idx + info.iteration)

    def loader():
        def graph(lib):
            return fn.random.uniform(), fn.external_source(source, batch_info=True)

        return stoker.Loader(build(graph, seed=None), framework="torch")

    whole = fit(loader(), folder=tmp_path).trained
    assert [step[2][0] for step in whole] == [0, 1, 2, 10, 11, 12, 20, 21, 22]
    resumed = fit(loader(), resume=tmp_path / "step=3.ckpt").trained
    assert [step[2][0] for step in resumed] == [0, 1, 2, 20, 21, 22]

    first, second = loader(), loader()
    list(first)
    second.load_state_dict(first.state_dict())
    assert torch.equal(next(iter(first))[0], next(iter(second))[0])
    with pytest.raises(RuntimeError, match="cannot resume mid-epoch"):
        loader().load_state_dict(first.state_dict())


def test_the_example_learns_and_resumes(tmp_path, monkeypatch, capsys):
    runpy.run_path(str(EXAMPLES / "train_classifier.py"))["draw_patterns"](tmp_path)
    (tmp_path / ".run").mkdir()
    monkeypatch.chdir(tmp_path / ".run")
    for more in ["--epochs=2"], ["--epochs=5", "--resume=checkpoints/epoch=1-step=16.ckpt"]:
        monkeypatch.setattr(sys, "argv", ["", str(tmp_path), str(tmp_path), *more])
        runpy.run_path(str(EXAMPLES / "lightning_classifier.py"), run_name="__main__")
    [accuracy] = re.findall(r"accuracy (\d+)% after 40 steps", capsys.readouterr().out)
    assert int(accuracy) > 70
