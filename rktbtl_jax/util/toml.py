"""Writing TOML. The standard library only reads it, and its writers are not everywhere."""

import json
import math
from collections.abc import Mapping
from typing import Any


def to_toml_text(entries: Mapping[str, Any]) -> str:
    def lines(table: Mapping[str, Any], title: str) -> str:
        inner = {name: each for name, each in table.items() if isinstance(each, Mapping)}
        own = "".join(f"{n} = {toml_value(v)}\n" for n, v in table.items() if n not in inner)
        heading = f"\n[{title[:-1]}]\n" if title and own else ""
        return heading + own + "".join(lines(each, f"{title}{n}.") for n, each in inner.items())

    return lines(entries, "")


def toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name} = {toml_value(v)}" for name, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if value == math.inf:
        return "inf"
    # JSON writes these values as TOML does, but for the DEL character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
