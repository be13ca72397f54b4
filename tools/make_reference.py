"""Writes docs/operators/ from the registry, and the list of translated transforms from their table.

With --check, fails if any page is out of date.
"""

import inspect
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Argument
from stoker._features import all_operators
from stoker._features.transforms.table import rules
from stoker._operators.namespaces import ALIASES

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "operators"
MADE = "<!-- Made by `make reference`. Do not edit. -->"
TRANSLATED = "../from-dataloader.md"
LIBRARIES = {
    "both": "torchvision, v1 and v2",
    "v2": "torchvision, v2 only",
    "timm": "timm",
    "transformers": "Hugging Face",
    "A": "Albumentations",
}
# By the package that declares them.
TITLES = {
    "readers": "Readers of files",
    "inputs": "Sources and constants",
    "containers": "Containers",
    "tables": "Tables",
    "arrays": "Arrays",
    "images": "Images",
    "video": "Video",
    "audio": "Audio",
    "volumes": "Medical volumes",
    "detection": "Boxes and masks",
    "geometry": "Geometry",
    "colour": "Colour and noise",
    "filters": "Filters",
    "transforms": "Other libraries' transforms",
    "tensors": "Tensors",
    "random": "Random numbers",
    "custom": "Your own code",
}
INTRODUCTION = """\
Each operator is a function in `stoker.fn` and in `stoker.dynamic`, and a class in `stoker.ops`.
Every one takes `device`, `name`, `preserve`, which runs it even if nothing uses its outputs, and
`bytes_per_sample_hint`, which has no effect.

An argument that varies by *sample* may be a constant or another operator's output. One that varies
by *frame* may also have a value for each frame of a sequence, if `fn.per_frame` has marked it.
"""


def cell(text: object) -> str:
    return str(text).replace("|", "\\|").replace("\n", " ").replace("<", "&lt;")


def default_of(argument: Argument[Any]) -> str:
    if argument.default is REQUIRED:
        return "required"
    if argument.default is None:
        return ""
    value = argument.default
    return f"`{getattr(value, 'name', None) or repr(value)}`"


def section(name: str, operator: type[Operator]) -> list[str]:
    lines = [f"## {name}", "", inspect.cleandoc(operator.__doc__ or ""), ""]
    facts = f"Devices: {', '.join(operator.devices)}."
    if aliases := [f"`{old}`" for old, new in ALIASES.items() if new == name]:
        facts += f" Also named {', '.join(aliases)}."
    lines += [facts, ""]
    for declared in operator.inputs:
        notes = ["optional"] * declared.optional + ["one or more"] * declared.repeats
        notes += declared.layouts
        shown = f" ({', '.join(notes)})" if notes else ""
        lines.append(f"- Input `{declared.name}`{shown}: {declared.doc}")
    own = [item for key, item in operator.arguments.items() if key not in Operator.__dict__]
    idle = [f"`{item.name}`" for item in own if item.doc.endswith("tunes DALI's internals.")]
    rows = [
        f"| `{item.name}` | {cell(item.kind.label)} | {cell(default_of(item))} "
        f"| {'frame' if item.per_frame else 'sample' * item.per_sample} | {cell(item.doc)} |"
        for item in own
        if f"`{item.name}`" not in idle
    ]
    if rows:
        lines += [
            "",
            "| argument | type | default | varies by | meaning |",
            "|---" * 5 + "|",
            *rows,
        ]
    if idle:
        lines += ["", f"These tune DALI's internals, and have no effect: {', '.join(idle)}."]
    return [*lines, ""]


def pages() -> dict[str, str]:
    families: dict[str, dict[str, type[Operator]]] = defaultdict(dict)
    for name, operator in sorted(all_operators().items()):
        if not name.startswith("_"):
            family = operator.__module__.split(".")[2]
            families[family][name] = operator
    index = [MADE, "# Operator reference", "", INTRODUCTION, "| family | operators |", "|---|---|"]
    texts = {}
    for family in sorted(families, key=list(TITLES).index):
        links = [f"[`{name}`]({family}.md#{name.replace('.', '')})" for name in families[family]]
        index.append(f"| [{TITLES[family]}]({family}.md) | {', '.join(links)} |")
        lines = [line for item in families[family].items() for line in section(*item)]
        texts[f"{family}.md"] = "\n".join([MADE, f"# {TITLES[family]}", "", *lines])
    texts["index.md"] = "\n".join([*index, ""])
    return {name: text.replace("\n\n\n", "\n\n") for name, text in texts.items()}


def with_translated(page: str) -> str:
    """Returns the page with a fresh table after its mark."""
    names: dict[str, set[str]] = defaultdict(set)
    for key in rules():
        library, _, name = key.partition(" ")[0].partition(".")
        names[library] |= {name} if name[0].isupper() else set()
    names["both"] = names["v1"] & names["v2"]
    names["v2"] -= names["both"]
    rows = [
        f"| {title} | {', '.join(f'`{it}`' for it in sorted(names[library]))} |"
        for library, title in LIBRARIES.items()
    ]
    before, _, after = page.partition(MADE)
    table = "\n".join([MADE, "", "| library | classes |", "|---|---|", *rows])
    return before + table + "\n\n" + after.lstrip("\n").partition("\n\n")[2]


def main() -> int:
    found = {path.name: path.read_text("utf-8") for path in FOLDER.glob("*.md")}
    found[TRANSLATED] = (FOLDER / TRANSLATED).read_text("utf-8")
    wanted = pages() | {TRANSLATED: with_translated(found[TRANSLATED])}
    stale = sorted(name for name in {*wanted, *found} if wanted.get(name) != found.get(name))
    for name in stale:
        if "--check" in sys.argv:
            print(f"{FOLDER / name} is out of date; run `make reference`")
        elif name in wanted:
            FOLDER.mkdir(exist_ok=True)
            (FOLDER / name).write_text(wanted[name], "utf-8")
        else:
            (FOLDER / name).unlink()
    return bool(stale) and "--check" in sys.argv


if __name__ == "__main__":
    sys.exit(main())
