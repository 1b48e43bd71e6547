"""The templates. All that goes in is escaped, so text from a subject or a venue stays text."""

import jinja2

_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("orderproof"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(name: str, **values: object) -> str:
    page = _environment.get_template(name).render(**values)
    return page.encode(errors="backslashreplace").decode()  # a lone surrogate fits no file
