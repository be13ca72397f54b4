"""Parses the command line, runs a subcommand, and turns its failure into one line."""

import argparse
import re
import sys
from collections.abc import Sequence

import stoker
from stoker.cli import _check, _demo, _gpu_report, _index, _info, _profile, _run, _triton, _warmup
from stoker.cli._terminal import printable

# Each has `add_arguments(parser)` and `run(arguments)`, and a docstring that is its help.
_COMMANDS = {
    "check": _check,
    "demo": _demo,
    "gpu-report": _gpu_report,
    "index": _index,
    "info": _info,
    "profile": _profile,
    "run": _run,
    "triton": _triton,
    "warmup": _warmup,
}
_INTERRUPTED = 130  # as shells report a process that SIGINT ended


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status."""
    arguments = _parser().parse_args(argv)
    try:
        _COMMANDS[arguments.command].run(arguments)
    except KeyboardInterrupt:
        print("stoker: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except (stoker.PipelineError, ModuleNotFoundError, OSError, ValueError) as error:
        print(f"stoker: error: {_one_line(error)}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="stoker", description=stoker.__doc__)
    parser.add_argument("--version", action="version", version=f"stoker {stoker.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    return parser


def _one_line(error: Exception) -> str:
    # The graph is the command's own, so the line that created an operator helps nobody.
    message = re.sub(r" \(created at .*?:\d+\)", "", str(error), count=1)
    return printable(message)
