"""The side bar, from the links in index.md's tables. So that page needs no markup that a git host would show raw."""

import re

from pages import sections, toctree
from sphinx.application import Sphinx


def _add_side_bar(app: Sphinx, name: str, source: list[str]) -> None:
    if name == app.config.root_doc:
        for heading, body in sections(source[0]):
            if rows := re.findall(r"^\| \[(.+?)\]\(([\w-]+)\.md\) \|", body, re.MULTILINE):
                source[0] += toctree((f"{title} <{page}>" for title, page in rows), heading)


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_side_bar)
