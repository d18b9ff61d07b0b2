"""Images in."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit import limits
from hopfield_circuit.errors import InputError

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM")


def read_image(path: str | Path) -> NDArray[np.float64]:
    """``(rows, columns, channels)`` from 0 for black to 1 for white, with one channel or three. Clear is white."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > limits.VARIABLES:
                raise InputError(f"it has over {limits.VARIABLES:,} pixels. Scale it down.", path)
            image = ImageOps.exif_transpose(file) or file
            if image.mode.startswith(("I", "F")):
                return np.asarray(image, dtype=float)[..., None] / (1 if image.mode == "F" else 65535)
            values = np.asarray(image.convert("RGBA")) / 255
    except InputError:
        raise
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        cause = getattr(error, "strerror", None) or f"it is not a whole image in one of {', '.join(_FORMATS)}"
        raise InputError(f"cannot be read: {cause}. Check the file.", path) from None
    colours = values[..., :3] * values[..., 3:] + (1 - values[..., 3:])
    return colours[..., :1] if (colours == colours[..., :1]).all() else colours
