"""The templates, which escape all text."""

import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from ....compiler.protocol.contents import NAME

# XML allows no control character but tab and the line breaks, and neither of the last two.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@cache
def template(name: str) -> Template:
    loader = PackageLoader(__name__, ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["names"] = _with_names
    return environment.get_template(name)


def source(name: str) -> str:
    """A file that is no template."""
    return files(__name__).joinpath(name).read_text("utf-8")


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def _with_names(text: str) -> Markup:
    return Markup(NAME.sub(r"<code>\1</code>", str(escape(text))))
