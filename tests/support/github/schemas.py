"""Holds the stand-in, and what is sent to it, to GitHub's published description of its API."""

import json
from functools import cache, lru_cache
from pathlib import Path

from jsonschema import Draft4Validator

OCTOKIT = Path(__file__).parents[3] / ".tools/octokit"
_FILLERS = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": []}


@cache
def _description():
    return json.loads((OCTOKIT / "openapi.json").read_bytes())


def _follow(node):
    while "$ref" in node:
        _, _, group, name = node["$ref"].split("/")
        node = _description()["components"][group][name]
    return node


def _plain(schema):
    """OpenAPI's dialect as JSON Schema: references inlined, and `nullable` spelt out."""
    schema = dict(_follow(schema))
    if "properties" in schema:
        schema["properties"] = {name: _plain(inner) for name, inner in schema["properties"].items()}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _plain(schema[key])
    for key in ("oneOf", "anyOf", "allOf"):
        if key in schema:
            schema[key] = [_plain(inner) for inner in schema[key]]
    return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") else schema


def _operation(method, path):
    return _description()["paths"][path][method.lower()]


def _body(node):
    return _plain(_follow(node)["content"]["application/json"]["schema"])


@cache
def _validator(method, path, status):
    operation = _operation(method, path)
    if status is None:
        return Draft4Validator(_body(operation["requestBody"]))
    # Any operation can fail in ways that its description doesn't list.
    declared = _follow(operation["responses"].get(str(status), {}))
    if status >= 400 and "content" not in declared:
        return Draft4Validator(_plain({"$ref": "#/components/schemas/basic-error"}))
    return Draft4Validator(_body(declared))


def check_request(method, path, query, body):
    known = {_follow(parameter)["name"] for parameter in _operation(method, path).get("parameters", ())}
    assert set(query) <= known, f"{path} takes no {set(query) - known}"
    if body:
        validator = _validator(method, path, None)
        validator.validate(body)
        described = validator.schema.get("anyOf", [validator.schema])[0]["properties"]
        assert set(body) <= set(described), f"{path} takes no {set(body) - set(described)}"


def whole_reply(method, path, status, value):
    """The value, with every other field that GitHub promises, checked against the schema."""
    return _whole_reply(method, path, status, json.dumps(value))


@lru_cache(maxsize=64)
def _whole_reply(method, path, status, written):
    validator = _validator(method, path, status)
    whole = _complete(validator.schema, json.loads(written))
    validator.validate(whole)
    return json.dumps(whole).encode()


def _complete(schema, value=...):
    variants = schema.get("oneOf") or schema.get("anyOf")
    if variants and variants[-1] == {"type": "null"}:
        return None if value in (None, ...) else _complete(variants[0], value)
    if variants and "properties" not in schema:
        attempts = ((variant, _complete(variant, value)) for variant in variants)
        return next(whole for variant, whole in attempts if Draft4Validator(variant).is_valid(whole))
    for part in schema.get("allOf", ()):
        value = _complete(part, value)
    if isinstance(value, list):
        return [_complete(schema.get("items", {}), item) for item in value]
    if isinstance(value, dict) or (value is ... and schema.get("type", "object") == "object"):
        given = dict.fromkeys(schema.get("required", ()), ...) | ({} if value is ... else value)
        return {name: _complete(schema.get("properties", {}).get(name, {}), v) for name, v in given.items()}
    if value is ...:
        return schema["enum"][0] if "enum" in schema else _FILLERS[schema["type"]]
    return value
