from airflow.providers.sqlite.hooks.sqlite import SqliteHook


def mean_delay(hook: SqliteHook, chunksize: int) -> float:
    total, count = 0.0, 0
    for chunk in hook.get_df_by_chunks("SELECT dep_delay FROM flights", chunksize=chunksize):
        total += chunk["dep_delay"].sum()
        count += chunk["dep_delay"].count()  # Unlike len(), this leaves out missing values.
    return total / count
