"""MkDocs' hooks. The pages are written to be read in the repository, and link to files there.

So the README becomes the site's first page, and each file that is linked becomes a page too.
"""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).parents[1]
_LINK_OUT = re.compile(r"\]\(\.\./([^)]+)\)")


def on_files(files: Files, config: Any) -> Files:
    linked = {path for page in files.documentation_pages() for path in _links_out(page)}
    for path in sorted(linked):
        text = (ROOT / path).read_text("utf-8")
        page = f"# {path}\n\n````\n{text}````\n"
        hidden = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, f"source/{path}.md", content=page, inclusion=hidden))
    for name in "README.md", "CHANGELOG.md", "CONTRIBUTING.md":
        page = name.replace("README", "index")
        text = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    return _LINK_OUT.sub(r"](source/\1.md)", markdown) if _links_out(page.file) else markdown


def _links_out(page: File) -> list[str]:
    return [] if "/" in page.src_uri else _LINK_OUT.findall(page.content_string)
