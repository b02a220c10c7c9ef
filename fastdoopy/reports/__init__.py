"""Writes HTML pages that stand alone: they run no script and load nothing.

A page is a template that extends `page.html`, and draws SVG with the macros of `charts.html`.
It does not use matplotlib, which takes longer to import than a small job takes to run.
"""

import os

import jinja2

import fastdoopy
from fastdoopy.reports.charts import colour

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(os.path.join(os.path.dirname(__file__), "templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    optimized=False,  # a template is used once, so folding its constants costs more than it saves
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals["version"] = fastdoopy.__version__
_ENVIRONMENT.filters["as"] = format  # as in {{ share | as(".1%") }}
_ENVIRONMENT.filters["colour"] = colour


def render(template: str, /, **values: object) -> bytes:
    """Fill a file of the `templates` folder, and return the page as UTF-8.

    Every value stays text, whatever markup it holds. A byte that was not UTF-8 shows as `?`.
    """
    return _ENVIRONMENT.get_template(template).render(values).encode(errors="replace")
