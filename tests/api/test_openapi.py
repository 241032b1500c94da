"""Schemathesis against the daemon's own description: no request may give a 500."""

import json

import pytest
import schemathesis
from hypothesis import given, settings
from schemathesis import GenerationMode

from tagmemd.api.routing import all_routes
from tagmemd.client import API

# Generated text must never be taken for a remote's address, a folder to create or a new data directory.
_PLACES = ("url", "dir", "path", "from", "source", "workspace", "cwd")


def confined(case, folder):
    for given_values in (case.body, case.query):
        if isinstance(given_values, dict):
            given_values.update({key: str(folder) for key in _PLACES if given_values.get(key)})
            if isinstance(given_values.get("settings"), dict):
                given_values["settings"] = {"searchLimit": given_values["settings"]}
    return case


@pytest.mark.parametrize("examples", [4, pytest.param(100, marks=[pytest.mark.slow, pytest.mark.timeout(0)])])
def test_no_request_gives_a_500(served, tmp_path, examples):
    served.write(f"something to find in {examples}")
    document = json.loads(served.request("GET", f"{API}/openapi.json")[2])
    schema = schemathesis.openapi.from_dict(document)
    schema.validate()
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) == len(all_routes())
    address = served.address
    for operation in (operation for operation in operations if operation.path != "/stop"):
        cases = operation.as_strategy(GenerationMode.POSITIVE) | operation.as_strategy(
            GenerationMode.NEGATIVE
        )

        @settings(max_examples=examples)
        @given(cases)
        def send(case):
            headers = {"Authorization": f"Bearer {address.token}"}
            response = confined(case, tmp_path).call(base_url=address.url + API, headers=headers)
            assert response.status_code < 500, (served.home / "logs" / "tagmemd.log").read_text("utf-8")[
                -3000:
            ]

        send()
