from airflow.providers.http.hooks.http import HttpHook


def fetch_all_weather(conn_id: str, start: str, end: str) -> list[dict]:
    hook = HttpHook(method="GET", http_conn_id=conn_id)
    rows: list[dict] = []
    while True:
        query = {"start": start, "end": end, "offset": len(rows), "limit": 100}
        page = hook.run("weather", data=query).json()
        rows += page["results"]
        if not page["results"] or len(rows) >= page["total"]:
            return rows
