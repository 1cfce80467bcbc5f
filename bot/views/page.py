"""Self-contained HTML pages, in which every value is text."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bot.locales.texts import Texts


@cache
def _pages() -> Environment:
    return Environment(
        loader=FileSystemLoader(Path(__file__).with_name("pages")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(name: str, t: Texts, /, **facts: object) -> bytes:
    return _pages().get_template(f"{name}.html").render(t=t, **facts).encode()
