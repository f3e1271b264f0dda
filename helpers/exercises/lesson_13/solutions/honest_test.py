from typing import Any


def test_connection(hook: Any) -> tuple[bool, str]:
    try:
        response = hook.get_conn().get(f"{hook.base_url}/health", timeout=30)
        response.raise_for_status()
    except Exception as error:
        return False, str(error)
    return True, "The connection works."
