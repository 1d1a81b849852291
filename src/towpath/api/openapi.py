"""The OpenAPI description, made from the routes' signatures."""

import inspect
from importlib.metadata import version
from typing import Any

import msgspec

from towpath.api import stream
from towpath.api.errors import Failure
from towpath.api.route import REQUIRED, Parameter, Route
from towpath.api.routes import ROUTES
from towpath.commands.project import Project
from towpath.commands.views.events import Event

Document = dict[str, Any]

_FAILURES = {
    "400": "The request, or the settings, cannot be used.",
    "401": "The token is missing or wrong.",
    "403": "The Host or the Origin is not this server's.",
    "404": "There is no such ticket, attempt or route.",
    "409": "It is refused as things stand.",
    "413": "The request is too large.",
    "503": "Git or the state could not be read.",
}


def get_openapi(project: Project) -> Document:
    """This description."""
    kinds = [Failure, Event, *(kind for r in ALL_ROUTES for kind in (r.returns, *(p.kind for p in r.parameters)))]
    found, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(kinds, found, strict=True))
    paths: Document = {}
    for route in ALL_ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Towpath", "version": version("towpath")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {
                status: {"description": text, **_json(schemas[Failure])} for status, text in _FAILURES.items()
            },
        },
    }


ALL_ROUTES = (*ROUTES, stream.ROUTE, Route("GET", "/openapi.json", get_openapi))


def _json(schema: Document) -> Document:
    return {"content": {"application/json": {"schema": schema}}}


def _operation(route: Route, schemas: dict[Any, Document]) -> Document:
    answer = {"description": "The answer.", **_json(schemas[route.returns])}
    operation: Document = {
        "operationId": route.handler.__name__,
        "summary": inspect.getdoc(route.handler),
        "parameters": [_parameter(each, schemas[each.kind]) for each in route.parameters if each.place != "body"],
    }
    for each in route.parameters:
        if each.place == "body":
            operation["requestBody"] = {"required": each.default is REQUIRED, **_json(schemas[each.kind])}
    if route is stream.ROUTE:
        media = {"schema": {"type": "string"}, "x-data-schema": schemas[Event]}
        answer = {"description": "Each event's data is an Event.", "content": {"text/event-stream": media}}
        operation["parameters"].append({**operation["parameters"][0], "name": "Last-Event-ID", "in": "header"})
    failures = {status: {"$ref": f"#/components/responses/{status}"} for status in _FAILURES}
    return {**operation, "responses": {str(route.status): answer, **failures}}


def _parameter(parameter: Parameter, schema: Document) -> Document:
    # A query cannot spell null: the parameter is left out instead.
    schema = next(option for option in schema.get("anyOf", [schema]) if option != {"type": "null"})
    if parameter.default not in (REQUIRED, None):
        schema = {**schema, "default": parameter.default}
    return {"name": parameter.name, "in": parameter.place, "required": parameter.default is REQUIRED, "schema": schema}
