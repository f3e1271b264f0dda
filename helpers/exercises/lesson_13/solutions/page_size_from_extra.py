from airflow.sdk import Connection


def choose_page_size(argument: int | None, connection: Connection) -> int:
    if argument is not None:
        return argument
    return int(connection.extra_dejson.get("page_size") or 100)
