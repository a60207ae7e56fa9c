"""The manual as a site. Its source is the whole checkout, so links work there and here alike."""

from phylopower import __version__

project, release = "phylopower", __version__
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "examples/README.md"]
extensions = ["myst_parser"]
myst_heading_anchors = 4
highlight_language = "none"
html_theme = "furo"
html_title = f"phylopower {release}"
html_show_copyright = False
html_show_sourcelink = html_copy_source = False
