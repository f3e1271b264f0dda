import json
from pathlib import Path

from airflow.providers.postgres.hooks.postgres import PostgresHook
from psycopg import sql


def rotate(conn_id: str, secret_file: Path, new_password: str) -> None:
    fields = json.loads(secret_file.read_text())
    with PostgresHook(conn_id).get_conn() as db:
        hashed = db.pgconn.encrypt_password(new_password.encode(), db.info.user.encode()).decode()
        statement = sql.SQL("ALTER ROLE CURRENT_USER PASSWORD {}").format(sql.Literal(hashed))
        db.execute(statement)
    secret_file.write_text(json.dumps(fields | {"password": new_password}))
