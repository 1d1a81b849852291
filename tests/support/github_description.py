"""GitHub's published OpenAPI description, as the judge of what the client asks and the stand-in answers."""

import json
from functools import cache
from pathlib import Path

PATH = Path(__file__).parents[2] / ".tools/node_modules/@octokit/openapi/generated/api.github.com.json"
_BLANKS = {"integer": 0, "number": 0, "boolean": False, "array": [], "string": ""}
_FORMATS = {"date-time": "2026-01-01T00:00:00Z", "uri": "https://example.invalid/", "email": "a@example.invalid"}


@cache
def _description():
    return json.loads(PATH.read_text(), object_hook=_admitting_null)


def _admitting_null(node):
    """GitHub marks an enum nullable without listing null in it, which the validator takes at its word."""
    if node.get("nullable") is True and "enum" in node:
        node["enum"].append(None)
    return node


def _resolved(node):
    while "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        node = _description()["components"][section][name]
    return node


def _validate(value, schema):
    from openapi_schema_validator import OAS30Validator

    errors = OAS30Validator({**schema, "components": _description()["components"]}).iter_errors(value)
    assert not (faults := [f"{error.json_path}: {error.message[:300]}" for error in errors]), faults


def check_request(template, request):
    operation = _description()["paths"][template][request.method.lower()]
    declared = {one["name"]: one for one in map(_resolved, operation.get("parameters", [])) if one["in"] == "query"}
    for name, value in request.query.items():
        schema = _resolved(declared[name]["schema"])
        _validate(int(value) if schema.get("type") == "integer" else value, schema)
    if "requestBody" not in operation:
        assert request.body is None
        return
    schema = _resolved(operation["requestBody"]["content"]["application/json"]["schema"])
    _validate(request.body, schema)
    known = {name for option in schema.get("oneOf", [schema]) for name in option.get("properties", {})}
    assert set(request.body) <= known, f"{template} has no {set(request.body) - known}"


def completed_reply(template, method, status, body):
    """The body with every required field that the stand-in left out, once it is known to be valid."""
    responses = _description()["paths"][template][method.lower()]["responses"]
    assert str(status) in responses, f"{method} {template} never answers {status}"
    schema = _resolved(responses[str(status)]).get("content", {}).get("application/json", {}).get("schema")
    if schema is None:
        return body
    body = _filled(body, schema)
    _validate(body, schema)
    return body


def _filled(value, schema):
    schema = _resolved(schema)
    for part in schema.get("allOf", []):
        value = _filled(value, part)
    if isinstance(value, list):
        return [_filled(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict):
        return value
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return _filled(value, next(option for option in options if _fits(value, option)))
    fields = schema.get("properties", {})
    missing = {name: _blank(fields.get(name, {})) for name in schema.get("required", []) if name not in value}
    return {**missing, **{name: _filled(inner, fields.get(name, {})) for name, inner in value.items()}}


def _fits(value, schema):
    schema = _resolved(schema)
    fields = {
        name: one
        for part in schema.get("allOf", [schema])
        for name, one in _resolved(part).get("properties", {}).items()
    }
    return all(name in fields and inner in fields[name].get("enum", [inner]) for name, inner in value.items())


def _blank(schema):
    schema = _resolved(schema)
    if "enum" in schema:
        return schema["enum"][0]
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return _blank(options[0])
    if schema.get("nullable") and "allOf" not in schema:
        return None
    kind = schema.get("type", "object")
    return _filled({}, schema) if kind == "object" else _FORMATS.get(schema.get("format"), _BLANKS[kind])
