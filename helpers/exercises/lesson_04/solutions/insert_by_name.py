from airflow.providers.sqlite.hooks.sqlite import SqliteHook


def add_records(hook: SqliteHook, table: str, records: list[dict]) -> None:
    if not records:
        return
    columns = list(records[0])
    rows = [tuple(record[column] for column in columns) for record in records]
    hook.insert_rows(table, rows, target_fields=columns)
