from typing import Any

import requests


def put_connection(api: requests.Session, body: dict[str, Any]) -> None:
    response = api.post("/connections", json=body)
    if response.status_code == 409:
        empty = dict.fromkeys(["host", "port", "schema", "login", "extra", "description"])
        response = api.patch(f"/connections/{body['connection_id']}", json=empty | body)
    response.raise_for_status()
