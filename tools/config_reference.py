"""Writes the config reference and the JSON Schema for editors from the config's classes.

Usage: python tools/config_reference.py FOLDER
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from calibrant.schemas.config import Config
from calibrant.schemas.defaults import DEFAULTS

Node = dict[str, Any]

INTRODUCTION = """\
# Config reference

<!-- Generated from the classes in schemas/ by `make docs`. -->

Only `name`, `data.path` and, for a table, `data.label` are required. `--set KEY=VALUE` overrides
any key for one run, as in `--set train.epochs=5` or `--set 'gate.slices=[sex, race]'`. Names of
columns and classes match in any letter case. Some defaults
[depend on other choices](#defaults-that-depend-on-other-choices). Editors can check a config with
[config.schema.json](config.schema.json).
"""
WORDS = {"string": "text", "integer": "integer", "number": "number", "null": "null"}


def pages() -> dict[str, str]:
    schema = Config.model_json_schema()
    return {
        "config.md": "\n".join([INTRODUCTION, *section("", schema, schema["$defs"]), *defaults()]),
        "config.schema.json": json.dumps(schema, indent=1, ensure_ascii=False) + "\n",
    }


def section(name: str, node: Node, definitions: Node) -> Iterator[str]:
    yield f"## `{name}`\n\n{one_line(node['description'])}\n" if name else "## Top level\n"
    yield "| Key | Type | Default | Meaning |\n|---|---|---|---|"
    children = []
    for key, field in node["properties"].items():
        field = next((each for each in field.get("anyOf", ()) if "$ref" in each), field)
        if reference := field.get("$ref") or field.get("items", {}).get("$ref"):
            path = f"{name}.{key}".lstrip(".") + "[]" * ("items" in field)
            children.append((path, definitions[reference.rpartition("/")[2]]))
        if "$ref" not in field:
            is_required = key in node.get("required", ())
            shown = "required" if is_required else f"`{as_yaml(field.get('default', {}))}`"
            yield f"| `{key}` | {type_of(field)} | {shown} | {one_line(field['description'])} |"
    yield ""
    for path, child in children:
        yield from section(path, child, definitions)


def defaults() -> Iterator[str]:
    yield "## Defaults that depend on other choices\n"
    yield "A row applies when all of its words do. Later rows win, and your own values over all.\n"
    yield "| With | The defaults are |\n|---|---|"
    for words, values in DEFAULTS:
        shown = ", ".join(f"`{key}: {as_yaml(value)}`" for key, value in values.items())
        yield f"| {' and '.join(words)} | {shown} |"
    yield ""


def as_yaml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).replace('"', "")


def type_of(field: Node) -> str:
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if "anyOf" in field:
        return " or ".join(type_of(each) for each in field["anyOf"] if each.get("type") != "null")
    if field.get("type") == "array":
        return "list"
    if field.get("type") == "object":
        [values] = field.get("patternProperties", {}).values() or [field["additionalProperties"]]
        return f"name: {type_of(values)}"
    return WORDS[field["type"]]


def one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    for file, content in pages().items():
        Path(sys.argv[1], file).write_text(content, encoding="utf-8")
