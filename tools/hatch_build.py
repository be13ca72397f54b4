"""Generates the type stubs when a wheel is built, and for an editable install."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StubsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sources = Path(self.root, "src")
        self._scratch = tempfile.TemporaryDirectory()
        # An editable install is the source folder itself, where git ignores them.
        target = sources if version == "editable" else Path(self._scratch.name)
        script = Path(self.root, "tools", "make_stubs.py")
        subprocess.run([sys.executable, "-B", script, target], check=True)
        for stub in Path(self._scratch.name).rglob("*.pyi"):
            build_data["force_include"][str(stub)] = stub.relative_to(target).as_posix()

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
