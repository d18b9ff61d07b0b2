import errno

import pytest

from hopfield_circuit import InputError
from hopfield_circuit.files.output import atomic, check_output, write_text


@pytest.mark.parametrize(
    ("fault", "raised"), [(OSError(errno.ENOSPC, "full"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failed_write_leaves_the_earlier_file_alone(tmp_path, fault, raised):
    path = tmp_path / "out.txt"
    path.write_text("earlier")
    with pytest.raises(raised), atomic(path) as scratch:
        scratch.write_text("half")
        raise fault
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / "real.txt", tmp_path / "link.txt"
    real.write_text("earlier")
    real.chmod(0o640)
    link.symlink_to(real)
    write_text(link, "later µ")
    assert link.is_symlink()
    assert real.read_text(encoding="utf-8") == "later µ"
    assert real.stat().st_mode & 0o777 == 0o640


def test_outputs_are_checked_without_leaving_anything(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "alias.csv").hardlink_to(source)
    check_output(tmp_path / "new.CSV", [source], [".csv"])
    for name, cause in [("alias.csv", "is an input"), ("no/a.csv", "no folder"), (".", "a folder"), ("a.x", ".csv")]:
        with pytest.raises(InputError, match=cause):
            check_output(tmp_path / name, [source], [".csv"])
    assert len(list(tmp_path.iterdir())) == 2
