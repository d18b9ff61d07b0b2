"""Sliders for a notebook. Only `panel` needs the ``notebook`` extra."""
