"""Settings of the manual's site: ``sphinx-build -W docs build/manual``."""

import sys
from pathlib import Path

import hopfield_circuit

sys.path.insert(0, str(Path(__file__).parent / "sphinxext"))

project = "hopfield_circuit"
release = hopfield_circuit.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "navigation",
    "reference",
    "gallery",
]

myst_heading_anchors = 4  # the anchors that a git host gives headings
myst_enable_extensions = ["attrs_block"]
highlight_language = "none"

default_role = "py:obj"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # aliases such as ArrayLike would fill the signatures; the text gives shapes and units
napoleon_google_docstring = False
napoleon_attr_annotations = False
napoleon_use_param = False  # or several names on one line would each repeat its text
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["sphinxext/manual.css"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
copybutton_exclude = ".linenos, .gp, .go"  # prompts and output
