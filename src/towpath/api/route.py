"""A route is a typed function. Its signature says how a request is parsed, and is all that OpenAPI is told.

The first parameter is the project. `body` is the JSON body, those named in the path come from there, and the rest
from the query.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, get_type_hints

import msgspec

from towpath.model import UserError, did_you_mean

PREFIX = "/api/v1"
SEE_ROUTES = f"The routes are described at {PREFIX}/openapi.json."
REQUIRED = inspect.Parameter.empty


class Parameter(NamedTuple):
    name: str
    place: Literal["path", "query", "body"]
    kind: Any
    default: Any


class Route:
    def __init__(self, method: str, path: str, handler: Callable[..., Any], status: int = 200) -> None:
        self.method, self.path, self.handler, self.status = method, PREFIX + path, handler, status
        hints = get_type_hints(handler, include_extras=True)
        self.returns = hints["return"]
        self.parameters = [
            Parameter(
                name, "body" if name == "body" else "path" if f"{{{name}}}" in path else "query", hints[name], p.default
            )
            for name, p in list(inspect.signature(handler).parameters.items())[1:]
        ]

    def arguments(self, path: Mapping[str, str], query: Mapping[str, str], body: bytes) -> dict[str, Any]:
        known = [each.name for each in self.parameters if each.place == "query"]
        for name in query:
            if name not in known:
                raise UserError(f"There is no parameter {name!r}.{did_you_mean(name, known)}", SEE_ROUTES)
        given: dict[str, Mapping[str, str | bytes]] = {"path": path, "query": query, "body": {"body": body}}
        values = ((each, given[each.place].get(each.name, "")) for each in self.parameters)
        return {each.name: _parsed(each, value) for each, value in values if value or each.default is REQUIRED}


def _parsed(parameter: Parameter, value: str | bytes) -> Any:
    try:
        if parameter.place == "body":
            return msgspec.json.decode(value or b"null", type=parameter.kind)
        return msgspec.convert(value, parameter.kind, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"Cannot use the request's {parameter.name}: {error}.", SEE_ROUTES) from None
