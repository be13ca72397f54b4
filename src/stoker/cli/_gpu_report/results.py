"""Saves each result as it comes, as a line of `results.jsonl`, and rewrites `report.md`."""

import itertools
import json
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from stoker.cli._gpu_report.settings import PARTS
from stoker.cli._terminal import printable

NO_MEASUREMENT = (
    "NOT A MEASUREMENT: this is a rehearsal on a mock of CUDA, with tiny sizes. No GPU ran."
)

Line = dict[str, Any]


class Results:
    """The results of one part. Running a part again replaces those of its earlier run."""

    def __init__(self, folder: Path, part: str) -> None:
        self._folder, self._part = folder, part

    def begin(self, is_rehearsal: bool) -> None:
        self._save(rehearsal=is_rehearsal)

    def end(self, seconds: float) -> None:
        self._save(seconds=round(seconds))

    def row(self, table: str, cells: dict[str, Any]) -> None:
        print(f"{table}: " + "; ".join(f"{name}: {_cell(it)}" for name, it in cells.items()))
        self._save(table=table, cells=cells)

    def note(self, text: str) -> None:
        print(text)
        self._save(note=text)

    def fail(self, problem: str) -> None:
        print(f"failed: {problem}", flush=True)
        self._save(failure=problem)

    @contextmanager
    def attempt(self, what: str = "") -> Iterator[None]:
        """Records a failure of the block, and goes on after it."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.fail(f"{what}: " * bool(what) + described(error))

    def has_failed(self) -> bool:
        return any("failure" in line for line in self._read()[self._part])

    def _save(self, **line: Any) -> None:
        with open(self._folder / "results.jsonl", "a", encoding="utf-8") as file:
            file.write(json.dumps({"part": self._part, **line}) + "\n")
        (self._folder / "report.md").write_text("\n\n".join(_report(self._read())) + "\n", "utf-8")

    def _read(self) -> dict[str, list[Line]]:
        parts: dict[str, list[Line]] = {}
        for text in (self._folder / "results.jsonl").read_text("utf-8").splitlines():
            with suppress(ValueError, KeyError):  # a part was killed while it wrote
                if "rehearsal" in (line := json.loads(text)):
                    parts[line["part"]] = []
                parts[line["part"]].append(line)
        return parts


def described(error: BaseException) -> str:
    return printable(f"{type(error).__name__}: {' '.join(str(error).split())}")[:400]


def _report(parts: dict[str, list[Line]]) -> Iterator[str]:
    yield "# stoker's GPU report"
    for part in filter(parts.__contains__, PARTS):
        lines = parts[part]
        yield f"## {PARTS[part]}"
        if lines[0]["rehearsal"]:
            yield f"**{NO_MEASUREMENT}**"
        yield from (line["note"] for line in lines if "note" in line)
        for table in dict.fromkeys(line["table"] for line in lines if "table" in line):
            yield f"### {table}"
            yield _table([line["cells"] for line in lines if line.get("table") == table])
        if failures := [f"- **Failed:** {line['failure']}" for line in lines if "failure" in line]:
            yield "\n".join(failures)
        seconds = lines[-1].get("seconds")
        yield "This part has not finished." if seconds is None else f"This part took {seconds} s."


def _table(rows: list[dict[str, Any]]) -> str:
    titles = list(dict.fromkeys(itertools.chain(*rows)))
    cells = [[_cell(row.get(title, "")) for title in titles] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in (titles, ["---"] * len(titles), *cells))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value).replace("|", "\\|")
