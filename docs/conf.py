"""How Sphinx builds the manual: `python -m sphinx -W docs FOLDER`."""

import sys
from pathlib import Path

import tinygrad_edu

sys.path.insert(0, str(Path(__file__).parent / "site"))

project = "tinygrad_edu"
release = tinygrad_edu.__version__
extensions = ["myst_nb", "sphinx.ext.viewcode", "sphinx_copybutton"]
extensions += ["outside_pages", "public_names", "typesetting"]  # Ours, in site/
exclude_patterns = ["site"]

nb_execution_mode = "off"  # The notebooks are shown as they are stored.
nb_merge_streams = True
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "code"  # What `backticks` mean in a docstring
copybutton_exclude = ".linenos, .gp, .go"  # Prompts and outputs

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = html_show_sourcelink = html_copy_source = False
html_static_path = ["site/static"]
html_css_files = ["manual.css"]
html_math_renderer = "mathml"
templates_path = ["site/templates"]
html_sidebars = {
    "**": [
        *("sidebar/brand.html", "sidebar/search.html", "sidebar/scroll-start.html"),
        *("sidebar/navigation.html", "playground_link.html", "sidebar/scroll-end.html"),
    ]
}
