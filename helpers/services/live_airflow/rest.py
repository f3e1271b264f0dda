"""A client for Airflow's REST API."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import requests

from helpers.common.errors import LabError
from helpers.common.redaction import hide_credentials

TIMEOUT_SECONDS = 60
STOPPED = "The live Airflow is not running. Start it with `lab.airflow()`."


class RestClient(requests.Session):
    """A `requests` session whose paths start at `/api/v2`, as in `api.get("/connections")`."""

    def __init__(self, base_url: str) -> None:
        super().__init__()
        self.base_url = base_url
        self.trust_env = False  # No proxy, and no ~/.netrc.

    def request(self, method: Any, url: Any, *args: Any, **options: Any) -> requests.Response:
        options.setdefault("timeout", TIMEOUT_SECONDS)
        return super().request(method, f"{self.base_url}/api/v2/{url.lstrip('/')}", *args, **options)

    def is_healthy(self, component: str) -> bool:
        try:
            health = self.get("/monitor/health").json()
        except requests.RequestException:
            return False
        part = "metadatabase" if component == "api-server" else component.replace("-", "_")
        return bool(health[part]["status"] == "healthy")

    def log_in(self, login: str, password: str) -> None:
        credentials = {"username": login, "password": password}
        url = f"{self.base_url}/auth/token"
        response = super().request("POST", url, json=credentials, timeout=TIMEOUT_SECONDS)
        self.headers["Authorization"] = f"Bearer {body_of(response)['access_token']}"

    def warm_up(self) -> None:
        """Have the api-server build the routes that tasks call. We do not wait the seconds it takes."""
        with suppress(requests.Timeout):
            super().request("GET", f"{self.base_url}/execution/health", timeout=0.05)

    def call(self, method: str, path: str, **options: Any) -> Any:
        """The JSON that a request returns. A refusal is an error that gives Airflow's reason."""
        try:
            return body_of(self.request(method, path, **options))
        except requests.ConnectionError:
            raise LabError(STOPPED) from None

    def each(self, path: str, collection: str, **params: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list that comes in pages."""
        offset = 0
        while items := (page := self.call("GET", path, params={**params, "offset": offset}))[collection]:
            yield from items
            offset += len(items)
            if offset >= page["total_entries"]:
                return


def body_of(response: requests.Response) -> Any:
    if response.ok:
        return response.json() if response.content else None
    raise LabError(f"Airflow answered {response.status_code}: {hide_credentials(reason_of(response))}")


def reason_of(response: requests.Response) -> str:
    """Why a request was refused, without the copy of its body that Airflow sends back."""
    try:
        detail = response.json()["detail"]
    except (ValueError, KeyError):
        return response.reason
    if isinstance(detail, list):
        return "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in detail)
    return str(detail["reason"] if isinstance(detail, dict) and "reason" in detail else detail)
