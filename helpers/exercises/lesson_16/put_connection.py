from typing import Any

import requests


def put_connection(api: requests.Session, body: dict[str, Any]) -> None:
    response = api.post("/connections", json=body)
    if response.status_code == 409:
        response = api.patch(f"/connections/{body['connection_id']}", json=body)
    response.raise_for_status()
