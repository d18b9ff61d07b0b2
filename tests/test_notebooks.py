import re
import shutil
from pathlib import Path

import pytest

REASON = 'running notebooks needs nbclient and ipykernel: pip install ".[dev]"'
nbclient = pytest.importorskip("nbclient", reason=REASON)
nbformat = pytest.importorskip("nbformat", reason=REASON)
pytest.importorskip("ipykernel", reason=REASON)

ROOT = Path(__file__).parents[1]
each_notebook = pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


@each_notebook
def test_it_runs_without_warnings_and_draws_the_pictures_that_it_is_stored_with(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")  # the kernel then draws inline, as it does for a user
    shutil.copytree(ROOT / "netlists", tmp_path / "netlists")
    (tmp_path / "notebooks").mkdir()
    notebook = nbformat.read(path, as_version=4)
    stored = pictures(notebook)
    nbclient.execute(notebook, cwd=tmp_path / "notebooks", timeout=900)
    assert pictures(notebook) == stored > 0
    complaints = "".join(output.text for output in outputs(notebook) if output.get("name") == "stderr")
    assert not re.search("RuntimeWarning|UserWarning", complaints), complaints


@each_notebook
def test_it_is_small_and_clean_and_its_links_lead_somewhere(path):
    notebook = nbformat.read(path, as_version=4)
    assert path.stat().st_size < 200_000
    for output in outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
        assert not re.search(r"(?<![\w.])/\w+/\w", output.get("text") or output.data["text/plain"]), "a local path"
    prose = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert [link for link in re.findall(r"\]\((.+?)\)", prose) if not (path.parent / link).exists()] == []
