"""Fails if an operator has an argument that no test ran it with.

Run the suites with `--record-arguments FILE`, and then this with that file.
"""

import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from stoker._features import all_operators
from stoker._stream.source import Source


@contextmanager
def recording(path):
    """An argument counts once its operator has produced a batch with it, not when it is bound."""
    ran = set()

    def noting(method):
        def noted(operator, *inputs):
            result = method(operator, *inputs)
            ran.add((operator.name, operator.given))
            return result

        return noted

    with pytest.MonkeyPatch.context() as patch:
        for declaration in all_operators().values():
            name = "fetch" if issubclass(declaration, Source) else "plan"
            patch.setattr(declaration, name, noting(getattr(declaration, name)))
        yield
    lines = {f"{name} {argument}\n" for name, given in ran for argument in given}
    with path.open("ab", buffering=0) as file:  # in one write, since test processes share it
        file.write("".join(lines).encode())


def unexercised(path):
    ran = set(path.read_text().splitlines())
    for name, declaration in sorted(all_operators().items()):
        if missing := [key for key in declaration.arguments if f"{name} {key}" not in ran]:
            yield f"{name}: {', '.join(missing)}"


if __name__ == "__main__":
    lines = list(unexercised(Path(sys.argv[1])))
    print("\n".join(lines) or "every argument of every operator was exercised")
    sys.exit(bool(lines))
