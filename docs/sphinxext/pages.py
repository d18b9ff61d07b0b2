"""What the generated pages share."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path


def sections(text: str) -> Iterator[tuple[str, str]]:
    """The heading and the body of each second-level section of a Markdown page."""
    _, *pieces = re.split(r"^## (.*)\n", text, flags=re.MULTILINE)
    return zip(pieces[::2], pieces[1::2], strict=True)


def toctree(pages: Iterable[str], caption: str = "") -> str:
    """Markdown that puts `pages` in the side bar, and shows nothing itself."""
    return "\n".join(["", "```{toctree}", ":hidden:", *[f":caption: {caption}"] * bool(caption), "", *pages, "```", ""])


def publish(folder: Path, pages: dict[str, str]) -> None:
    """Make `pages` the only ones in `folder`. Unchanged ones are left alone, so Sphinx skips them."""
    folder.mkdir(exist_ok=True)
    for path in [*folder.glob("*.md"), *folder.glob("*.rst")]:
        if pages.get(path.name) != path.read_text("utf-8"):
            path.unlink()
    for name, text in pages.items():
        if not (folder / name).exists():
            (folder / name).write_text(text, "utf-8")
