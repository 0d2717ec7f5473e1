# SPDX-License-Identifier: MIT
"""Sphinx settings. make docs says where Linux's source is, for kernel-doc."""

import logging
import os
import sys
from pathlib import Path

LINUX = Path(os.environ["LINUX_SOURCE"])
sys.path.append(str(LINUX / "Documentation/sphinx"))

project = "markpool"
extensions = ["kerneldoc"]
kerneldoc_bin = str(LINUX / "scripts/kernel-doc")
kerneldoc_srctree = str(Path(__file__).resolve().parent.parent)

primary_domain = "c"
highlight_language = "none"
c_id_attributes = ["MARK_COLD", "MARK_INLINE", "MARK_NORETURN",
                   "MARK_NEEDS_EX", "MARK_REPR_INLINE", "MARK_UNTRACED",
                   "MARK_RT_INLINE_",
                   *(f"MARK_NEEDS_SM{level}" for level in range(1, 5))]
smartquotes = False

# C lets struct mark_x_stats and mark_x_stats() share a name; Sphinx does not.
logging.getLogger("sphinx.sphinx.domains.c").addFilter(
    lambda record: "Duplicate C declaration" not in record.getMessage()
    or "_stats" not in record.getMessage())

html_show_copyright = False
html_theme_options = {"page_width": "1100px"}
html_static_path = ["static"]
