"""What this package tells Airflow about itself. Airflow imports it while starting, so keep it light."""

from typing import Any

DEFAULT_TIMEOUT = 30
MAX_PAGE_SIZE = 100


def get_provider_info() -> dict[str, Any]:
    """The connection type `weather`: its hook, and its form in the web UI."""
    return {
        "package-name": "weather-provider",
        "name": "Weather",
        "description": "Hourly weather at New York's airports.",
        "connection-types": [
            {
                "connection-type": "weather",
                "hook-class-name": "weather_provider.hooks.WeatherHook",
                "hook-name": "Weather API",
                "ui-field-behaviour": {
                    "hidden-fields": [],
                    "relabeling": {"schema": "Protocol"},
                    "placeholders": {"host": "weather.example.com", "schema": "https"},
                },
                "conn-fields": {
                    "page_size": {
                        "label": "Page size",
                        "description": "Readings to ask for in one request.",
                        "schema": {
                            "type": ["integer", "null"],
                            "default": MAX_PAGE_SIZE,
                            "minimum": 1,
                            "maximum": MAX_PAGE_SIZE,
                        },
                    },
                    "timeout": {
                        "label": "Timeout",
                        "description": "Seconds to wait for an answer.",
                        "schema": {"type": ["integer", "null"], "default": DEFAULT_TIMEOUT, "minimum": 1},
                    },
                },
            }
        ],
    }
