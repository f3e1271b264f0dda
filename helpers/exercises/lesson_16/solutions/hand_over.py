from airflow.providers.amazon.aws.hooks.s3 import S3Hook


def save_cancelled(conn_id: str, day: str) -> str:
    hook = S3Hook(conn_id)
    rows = hook.read_key(f"flights/{day}.csv", "nyc-flights").splitlines()
    cancelled = [row for row in rows if row.split(",")[7] == ""]  # Field 7 is dep_time.
    key = f"cancelled/{day}.csv"
    hook.load_string("\n".join(cancelled), key, "nyc-flights", replace=True)
    return key


def count_cancelled(conn_id: str, where: str) -> int:
    return len(S3Hook(conn_id).read_key(where, "nyc-flights").splitlines())
