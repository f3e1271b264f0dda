import csv

from airflow.providers.postgres.hooks.postgres import PostgresHook


def load_planes(conn_id: str, path: str) -> None:
    with open(path, encoding="utf-8-sig", newline="") as file:  # This raises if the file is missing.
        header = next(csv.reader(file))
    if sorted(header) != ["manufacturer", "model", "seats", "tailnum"]:
        raise ValueError(f"{path} has the columns {header}")
    hook = PostgresHook(postgres_conn_id=conn_id)
    hook.copy_expert(f"COPY planes ({', '.join(header)}) FROM STDIN (FORMAT csv, HEADER)", path)
