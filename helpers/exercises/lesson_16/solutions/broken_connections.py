import requests


def broken_connections(api: requests.Session, conn_ids: list[str]) -> list[str]:
    broken = []
    for conn_id in conn_ids:
        response = api.post("/connections/test", json={"connection_id": conn_id})
        if not (response.ok and response.json()["status"]):
            broken.append(conn_id)
    return broken
