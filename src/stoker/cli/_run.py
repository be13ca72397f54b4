"""Runs a program with stoker in place of `nvidia.dali`, and of PyTorch's DataLoader if asked."""

import argparse
import os
import subprocess
import sys

from stoker._alias import replace_dali_in_children, replace_dataloader_in_children


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "stoker run [--dataloader] SCRIPT [ARGUMENT ...]\n"
        "       stoker run [--dataloader] -m MODULE [ARGUMENT ...]"
    )
    parser.add_argument(
        "--dataloader", action="store_true", help="make torch.utils.data.DataLoader stoker's"
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    parser.add_argument("program", nargs=argparse.PARSER, help="and its own arguments")


def run(arguments: argparse.Namespace) -> None:
    # A new interpreter gives the program the `__main__`, path and signals that it would have had.
    replace_dali_in_children()
    if arguments.dataloader:
        replace_dataloader_in_children()
    command = [sys.executable, *["-m"] * arguments.is_module, *arguments.program]
    if os.name == "posix":
        os.execv(sys.executable, command)
    sys.exit(subprocess.call(command))
