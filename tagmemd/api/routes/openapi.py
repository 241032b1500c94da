"""The API's description, generated from the routes' own models."""

import inspect
import re

from pydantic.json_schema import models_json_schema

from tagmemd import __version__
from tagmemd.api.guard import encode
from tagmemd.api.parts import Parts
from tagmemd.api.routing import Download, Reply, Request, Route, all_routes, route
from tagmemd.client import API

_OUTCOME = {
    "type": "object",
    "required": ["ok"],
    "properties": {"ok": {"type": "boolean"}, "code": {"type": "string"}, "error": {"type": "string"}},
}
_JSON = {"application/json": {"schema": {"$ref": "#/components/schemas/Outcome"}}}
_RESPONSES = {
    "200": {"description": "Done, or refused by a rule (`ok` is false)", "content": _JSON},
    "4XX": {"description": "Malformed, oversized or unauthorised", "content": _JSON},
}


@route("GET", "/openapi.json")
def describe_api(parts: Parts, request: Request) -> Download:
    """This description, as OpenAPI 3.1."""
    routes = all_routes()
    references, definitions = models_json_schema(
        [(declared.model, "validation") for declared in routes], ref_template="#/components/schemas/{model}"
    )
    schemas = definitions["$defs"]
    paths: dict[str, Reply] = {}
    for declared in routes:
        schema = schemas[references[declared.model, "validation"]["$ref"].rpartition("/")[2]]
        paths.setdefault(declared.path, {})[declared.method.lower()] = _operation(declared, schema)
    document = {
        "openapi": "3.1.0",
        "info": {"title": "tagmemd", "version": __version__},
        "servers": [{"url": API}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas | {"Outcome": _OUTCOME},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
    return Download(encode(document), "application/json; charset=utf-8", "openapi.json")


def _operation(declared: Route, schema: Reply) -> Reply:
    in_path = re.findall(r"\{(\w+)\}", declared.path)
    properties, required = dict(schema.get("properties", {})), schema.get("required", [])
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": properties.pop(name)} for name in in_path
    ]
    returns_file = inspect.signature(declared.handler).return_annotation is Download
    operation = {
        "description": inspect.getdoc(declared.handler) or "",
        "parameters": parameters,
        "responses": _RESPONSES
        | ({"200": {"description": "A file, or a refusal as JSON"}} if returns_file else {}),
    }
    if declared.method == "GET":
        parameters += [
            {"name": n, "in": "query", "required": n in required, "schema": s} for n, s in properties.items()
        ]
        return operation
    body = schema | {"properties": properties, "required": [name for name in required if name in properties]}
    return operation | {"requestBody": {"content": {"application/json": {"schema": body}}}}
