"""Calls the hub at the given URL through the client generated from the OpenAPI file."""

import base64
import importlib
import inspect
import io
import json
import sys
from pathlib import Path

from hub_client import Client
from hub_client.api.default import hub_identity, relay_send, relay_status
from hub_client.models import (
    Error,
    HubIdentityResponse200,
    RelayStatusBody,
    RelayStatusResponse200,
)
from hub_client.types import File

GOLDEN = Path("vectors/golden")


def call_plain_routes(client: Client) -> None:
    """Every route has an operation. Those that take nothing but an AID are called."""
    identity = hub_identity.sync(client=client)
    assert isinstance(identity, HubIdentityResponse200), identity
    routes = json.loads((GOLDEN / "index.json").read_text())["routes"]
    called = 0
    for route in routes:
        module = importlib.import_module(f"hub_client.api.default.{route['id']}")
        parameters = inspect.signature(module.sync_detailed).parameters.values()
        required = {it.name for it in parameters if it.default is it.empty}
        arguments = {"client": client, "aid": identity.aid, "rest": "a"}
        if required <= arguments.keys():
            response = module.sync_detailed(**{it: arguments[it] for it in required})
            assert response.parsed is not None, route
            assert response.status_code in (200, 401, 404, 410), (route, response)
            called += 1
    print(f"{len(routes)} operations generated, {called} called without a body")


def post_json(client: Client) -> None:
    item = {"rid": "A" * 22, "handle": "A" * 22}
    body = RelayStatusBody.from_dict({"items": [item]})
    answer = relay_status.sync(client=client, body=body)
    assert isinstance(answer, RelayStatusResponse200), answer
    assert answer.items[0].state == "unknown", answer


def post_envelope(client: Client) -> None:
    """The recipient is no agent of this hub, which it finds only in a well-formed send."""
    vectors = json.loads((GOLDEN / "bytes/envelope.json").read_text())
    valid = vectors["positives"][0]["result"]
    access = base64.urlsafe_b64encode(bytes.fromhex(valid["access"])).rstrip(b"=")
    body = File(payload=io.BytesIO(bytes.fromhex(valid["envelope"])))
    answer = relay_send.sync(client=client, body=body, x_a_net_access=access.decode())
    assert isinstance(answer, Error), answer
    assert answer.reason == "access_invalid", answer


with Client(base_url=sys.argv[1], httpx_args={"trust_env": False}) as hub:
    call_plain_routes(hub)
    post_json(hub)
    post_envelope(hub)
