import time

from airflow.providers.http.exceptions import HttpErrorException
from airflow.providers.http.hooks.http import HttpHook
from requests import Response


def get_patiently(conn_id: str, endpoint: str) -> Response:
    hook = HttpHook(method="GET", http_conn_id=conn_id)
    for pause in (1, 2, 4):
        try:
            return hook.run(endpoint)
        except HttpErrorException as error:
            if error.http_status_code not in (429, *range(500, 600)):
                raise
            time.sleep(error.retry_after or pause)
    return hook.run(endpoint)
