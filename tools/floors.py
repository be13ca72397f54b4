"""Prints the oldest allowed version of each dependency, and of the extras named, for pip."""

import sys
import tomllib
from pathlib import Path


def floors(*extras: str) -> list[str]:
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8")
    project = tomllib.loads(text)["project"]
    wanted = [line for extra in extras for line in project["optional-dependencies"][extra]]
    return [line.replace(">=", "==", 1) for line in project["dependencies"] + wanted]


if __name__ == "__main__":
    print(*floors(*sys.argv[1:]), sep="\n")
