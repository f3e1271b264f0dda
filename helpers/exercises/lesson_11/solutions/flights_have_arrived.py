from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.sdk import PokeReturnValue


def flights_have_arrived(conn_id: str, day: str) -> PokeReturnValue:
    hook = S3Hook(aws_conn_id=conn_id)
    address = f"s3://nyc-flights/flights/{day}.csv"
    if not hook.check_for_key(address):
        return PokeReturnValue(is_done=False)
    flights = len(hook.read_key(address).splitlines()[1:])
    return PokeReturnValue(is_done=flights > 0, xcom_value=flights)
