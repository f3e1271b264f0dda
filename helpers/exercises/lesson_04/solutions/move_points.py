from contextlib import closing

from airflow.providers.sqlite.hooks.sqlite import SqliteHook


def move_points(hook: SqliteHook, giver: str, taker: str, points: int) -> None:
    with closing(hook.get_conn()) as conn:
        cursor = conn.cursor()
        for name, change in [(giver, -points), (taker, points)]:
            cursor.execute("UPDATE scores SET score = score + ? WHERE name = ?", [change, name])
            if cursor.rowcount == 0:
                raise ValueError(f"No student is called {name}")
        conn.commit()
