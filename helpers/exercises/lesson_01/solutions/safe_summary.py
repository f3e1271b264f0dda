from airflow.sdk import Connection


def summary(connection: Connection) -> str:
    port = f":{connection.port}" if connection.port else ""
    return f"{connection.conn_id} ({connection.conn_type}) at {connection.host}{port}"
