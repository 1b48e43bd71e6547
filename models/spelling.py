"""Steps and settings as the Python that would make them."""

import json

from msgspec import Struct
from msgspec.structs import fields

from orderproof.models.config import Config
from orderproof.models.steps import Step, verb


def spell_step(step: Step) -> str:
    return f"world.{verb(type(step))}({', '.join(arguments_of(step))})"


def spell_config(config: Config) -> str:
    return f"Config({', '.join(arguments_of(config))})"


def arguments_of(value: Struct) -> list[str]:
    """The required fields by position, then those that differ from their defaults by name."""
    arguments = []
    for field in fields(value):
        content = getattr(value, field.name)
        if field.required:
            arguments.append(literal(content))
        elif content != field.default and content not in ([], ()):
            arguments.append(f"{field.name}={literal(content)}")
    return arguments


def literal(value: object) -> str:
    if isinstance(value, str):
        # ASCII in JSON is ASCII in Python, whatever quotes or line breaks it holds.
        return json.dumps(value) if value.isascii() else ascii(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return repr(value)
