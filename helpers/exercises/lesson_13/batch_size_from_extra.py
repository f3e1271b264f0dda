from airflow.sdk import Connection


def choose_batch_size(argument: int | None, connection: Connection) -> int:
    if argument is not None:
        return argument
    return int(connection.extra_dejson.get("batch_size") or 100)
