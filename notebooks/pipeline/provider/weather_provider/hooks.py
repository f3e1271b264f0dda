"""The only module that knows the weather API's address, login, pages and failures."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Self
from zoneinfo import ZoneInfo

import requests
from airflow.sdk import BaseHook, Connection
from requests.adapters import HTTPAdapter, Retry
from requests.auth import HTTPBasicAuth

from weather_provider.get_provider_info import DEFAULT_TIMEOUT, MAX_PAGE_SIZE

Reading = dict[str, Any]

AIRPORTS = ("EWR", "JFK", "LGA")
NEW_YORK = ZoneInfo("America/New_York")
PASSING_FAULTS = (429, 500, 502, 503, 504)
LONGEST_PAUSE = 10  # Seconds. A longer wait is for Airflow to sit through, not for a worker.


class BriefRetry(Retry):
    """Gives up when the server asks for a long wait. A plain `Retry` sleeps for up to six hours each time."""

    def increment(self, method: Any = None, url: Any = None, response: Any = None, **details: Any) -> Any:  # type: ignore[override]
        is_too_long = response is not None and (self.get_retry_after(response) or 0) > LONGEST_PAUSE
        return Retry.increment(self.new(total=0) if is_too_long else self, method, url, response, **details)


RETRY = BriefRetry(total=3, backoff_factor=0.5, status_forcelist=PASSING_FAULTS, raise_on_status=False)


def end_of(day: str) -> datetime:
    """The moment at which a day is over in New York."""
    return datetime.fromisoformat(day).replace(tzinfo=NEW_YORK) + timedelta(days=1)


def hours_in(day: str) -> int:
    """24, except on the two days when New York's clocks change."""
    end = end_of(day)
    return round((end.timestamp() - (end - timedelta(days=1)).timestamp()) / 3600)


def pause_after(error: requests.RequestException) -> float | None:
    """The seconds that the API asked us to wait, or 0. `None` for a fault that waiting will not cure."""
    if isinstance(error, requests.HTTPError) and error.response.status_code in PASSING_FAULTS:
        return RETRY.parse_retry_after(error.response.headers.get("Retry-After", "0"))
    is_unreachable = isinstance(error, requests.ConnectionError | requests.Timeout)
    return 0 if is_unreachable and not isinstance(error, requests.exceptions.SSLError) else None


class WeatherHook(BaseHook):
    """Reads hourly weather. Days are written YYYY-MM-DD, and a range includes both of its ends."""

    conn_name_attr = "weather_conn_id"
    default_conn_name = "weather_default"
    conn_type = "weather"
    hook_name = "Weather API"

    def __init__(self, weather_conn_id: str = default_conn_name, *, retry: bool = True) -> None:
        super().__init__()
        self.weather_conn_id = weather_conn_id
        self.retry = retry
        self._session: requests.Session | None = None

    @cached_property
    def connection(self) -> Connection:
        """The connection, looked up on first use and then kept."""
        return self.get_connection(self.weather_conn_id)

    @cached_property
    def base_url(self) -> str:
        """The API's address. It is HTTPS unless the connection's schema says otherwise."""
        host, port = self.connection.host, self.connection.port
        if not host or "/" in host:
            raise ValueError(
                f"The host of connection {self.weather_conn_id!r} must be a bare name, "
                "such as weather.example.com. The protocol goes in the schema field."
            )
        return f"{self.connection.schema or 'https'}://{host}" + (f":{port}" if port else "")

    @cached_property
    def page_size(self) -> int:
        """Readings to ask for in one request."""
        size = self._whole_number("page_size", default=MAX_PAGE_SIZE)
        if size > MAX_PAGE_SIZE:
            raise ValueError(f"page_size in {self.weather_conn_id!r} is {size}; the most is {MAX_PAGE_SIZE}.")
        return size

    @cached_property
    def timeout(self) -> int:
        """Seconds to wait for an answer."""
        return self._whole_number("timeout", default=DEFAULT_TIMEOUT)

    def get_conn(self) -> requests.Session:
        """A session that logs in and retries, made on first use and kept until `close`."""
        if self._session is None:
            session = requests.Session()
            login, password = self.connection.login or "", self.connection.password or ""
            session.auth = HTTPBasicAuth(login.encode(), password.encode())  # Text would go as Latin-1.
            session.mount(self.base_url, HTTPAdapter(max_retries=RETRY if self.retry else 0))
            self._session = session
        return self._session

    def close(self) -> None:
        """Release the session's sockets. The hook can be used again afterwards."""
        if self._session is not None:
            self._session.close()
            self._session = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def get_readings(self, start: str, end: str) -> Iterator[Reading]:
        """Every reading from `start` to `end`, fetched a page at a time."""
        offset = 0
        while True:
            page = self._get("/weather", start=start, end=end, offset=offset, limit=self.page_size)
            yield from page["results"]
            offset += len(page["results"])
            if offset >= page["total"]:
                return
            if not page["results"]:
                raise RuntimeError(f"The weather API promised {page['total']} readings and sent {offset}.")

    def is_published(self, day: str) -> bool:
        """Whether the API has any readings for the day."""
        return self._count(day) > 0

    def is_complete(self, day: str) -> bool:
        """Whether the API has a reading for each hour of the day at each airport."""
        return self._count(day) >= len(AIRPORTS) * hours_in(day)

    def test_connection(self) -> tuple[bool, str]:
        """The answer for the form's Test button and for `airflow connections test`."""
        try:
            with self:
                self._get("/health")
            return True, f"The weather API accepted the login. Pages will hold {self.page_size} readings."
        except Exception as error:
            return False, str(error)

    def _count(self, day: str) -> int:
        return self._get("/weather", start=day, end=day, limit=1)["total"]

    def _get(self, path: str, **query: str | int) -> dict[str, Any]:
        response = self.get_conn().get(self.base_url + path, params=query, timeout=self.timeout)
        response.raise_for_status()
        return response.json()

    def _whole_number(self, name: str, default: int) -> int:
        # The form stores an empty field as null, and a URI holds every extra as text.
        value = self.connection.extra_dejson.get(name)
        if value in (None, ""):
            return default
        if not str(value).isdecimal() or int(value) < 1:
            raise ValueError(f"{name} in {self.weather_conn_id!r} is {value!r}; use a whole number above 0.")
        return int(value)
