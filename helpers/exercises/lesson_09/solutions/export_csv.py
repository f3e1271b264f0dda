from airflow.providers.postgres.hooks.postgres import PostgresHook

from helpers.recipes import read_chunks


def export_csv(conn_id: str, sql: str, path: str) -> None:
    hook = PostgresHook(postgres_conn_id=conn_id)
    with open(path, "w", encoding="utf-8", newline="") as file:
        for number, chunk in enumerate(read_chunks(hook, sql)):
            chunk.to_csv(file, header=number == 0, index=False)
