import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from hopfield_circuit.errors import InputError
from hopfield_circuit.files.image import read_image

GREYS = np.arange(0, 256, 17, dtype=np.uint8).reshape(2, 8)


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "png"), ("P", "gif"), ("RGB", "BMP"), ("RGBA", "png"), ("L", "pgm"), ("LA", "tif")]
)
def test_a_grey_image_reads_the_same_however_it_is_stored(tmp_path, mode, suffix):
    Image.fromarray(GREYS).convert(mode).save(tmp_path / f"a.{suffix}")
    np.testing.assert_allclose(read_image(tmp_path / f"a.{suffix}"), GREYS[..., None] / 255)


def test_sixteen_bits_are_kept_and_clear_is_white(tmp_path):
    Image.fromarray(np.array([[0, 300, 65535]], np.uint16)).save(tmp_path / "a.png")
    Image.fromarray(np.array([[[255, 0, 0, 255], [0, 0, 0, 0]]], np.uint8)).save(tmp_path / "b.png")
    assert read_image(tmp_path / "a.png").ravel() == pytest.approx([0, 300 / 65535, 1])
    assert read_image(tmp_path / "b.png").tolist() == [[[1, 0, 0], [1, 1, 1]]]


@settings(max_examples=80, deadline=None)
@given(st.sampled_from(["png", "bmp", "pgm"]), st.integers(0, 2000))
def test_a_truncated_image_is_whole_or_an_error(tmp_path_factory, suffix, length):
    path = tmp_path_factory.mktemp("image") / f"a.{suffix}"
    Image.fromarray(GREYS).save(path)
    data = path.read_bytes()
    path.write_bytes(data[: length % len(data)])
    try:
        np.testing.assert_allclose(read_image(path), GREYS[..., None] / 255)
    except InputError as error:
        assert error.file == path
