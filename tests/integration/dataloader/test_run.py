"""`stoker run --dataloader`. `test_frameworks.py` has it under torchrun and the trainers."""

import subprocess
import sys
import textwrap

from support import class_folders

PROGRAM = """
    import multiprocessing, pickle, sys

    def in_child():
        import torch
        assert "stoker" not in sys.modules
        return torch.utils.data.DataLoader.__module__

    def main():
        child = multiprocessing.get_context("spawn").Pool(1)
        answer = child.apply_async(in_child)
        from torch.utils.data import DataLoader
        from torch.utils.data.dataloader import DataLoader as Inner
        import nvidia.dali, stoker, timm.data, torch
        from stoker._dataloader.engine import Engine
        from torchdata.stateful_dataloader import StatefulDataLoader

        assert DataLoader is Inner is stoker.DataLoader and nvidia.dali.fn is stoker.fn
        assert DataLoader.__base__.__module__ == "torch.utils.data.dataloader"
        assert not hasattr(torch.utils.data, "Nothing")
        copied = pickle.loads(pickle.dumps(DataLoader(range(4), 2, num_workers=1)))
        assert [it.tolist() for it in copied] == [[0, 1], [2, 3]]

        next(iter(stateful := StatefulDataLoader(range(4), 2, num_workers=1)))
        other = StatefulDataLoader(range(4), 2, num_workers=1)
        other.load_state_dict(stateful.state_dict())
        assert [it.tolist() for it in other] == [[2, 3]]

        dropping = DataLoader({0: 5, 2: 6}, 3, sampler=range(3), on_error="drop")
        assert "accelerate" not in sys.modules
        from accelerate import Accelerator
        assert [it.tolist() for it in Accelerator(cpu=True).prepare(dropping)] == [[5, 6]]

        started, start = [], Engine.start
        Engine.start = lambda *given: started.append(1) or start(*given)
        for repeats in False, True:
            started.clear()
            loader = timm.data.create_loader(
                timm.data.create_dataset("", sys.argv[1]), (3, 8, 8), 4, is_training=True,
                num_workers=1, device=torch.device("cpu"), use_multi_epochs_loader=repeats,
            )
            for _ in range(2):
                labels = [label for images, some in loader for label in some.tolist()]
                assert sorted(labels) == [0] * 4 + [1] * 4 + [2] * 4
            assert len(started) >= 6
        print(answer.get(), sys.argv[2:])
        child.terminate()

    if __name__ == "__main__":
        main()
"""


def stoker_run(folder, program, *arguments):
    (folder / "train.py").write_text(textwrap.dedent(program))
    command = [sys.executable, "-m", "stoker", "run", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_program_its_libraries_and_its_children_get_our_loader(tmp_path):
    class_folders(tmp_path / "photos")
    printed = stoker_run(tmp_path, PROGRAM, "--dataloader", "train.py", "photos", "--dataloader")
    assert printed == "stoker ['--dataloader']\n"


def test_nothing_is_imported_for_a_program_without_pytorch(tmp_path):
    program = """
        import importlib.util, sys
        print(bool(importlib.util.find_spec("torch")), {"torch", "stoker"} & {*sys.modules})
    """
    assert stoker_run(tmp_path, program, "--dataloader", "-m", "train") == "True set()\n"


def test_without_the_option_the_loader_stays_pytorchs(tmp_path):
    (package := tmp_path / "torch").mkdir()  # which imports at once, and has no `utils` to alter
    (package / "__init__.py").write_text("print('untouched')")
    assert stoker_run(tmp_path, "import torch", "train.py", "--dataloader") == "untouched\n"
