"""Loading the reports' Jinja templates."""

from collections.abc import Callable
from typing import Any

import jinja2


def template(name: str, **filters: Callable[..., Any]) -> jinja2.Template:
    """Return the template of this name in templates/, with extra `filters`.

    An HTML template escapes every value that is put into it.
    """
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("symclass.reporting"),
        undefined=jinja2.StrictUndefined,
        autoescape=name.endswith(".html.j2"),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(filters)
    return templates.get_template(name)
