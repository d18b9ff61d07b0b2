"""The formats of pictures, apart from matplotlib so that a name can be checked before the work starts."""

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
