"""The check of the sensor."""

from typing import Any

from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.lake import Lake, quick_aws_hooks
from helpers.checker.kit.runs import only_task, poke_once, rendered, report_task_error, require_a_long_wait

FIRST_DAY, LATE_DAY = "2013-02-11", "2014-11-03"
OTHER_FILES = ("flights/2014-11-02.csv", "flights/2014-11-04.csv", f"flights/{LATE_DAY}.csv.part")
CONTENT = "flight_date,carrier\n"


@exercise(
    hints=[
        "It needs `aws_conn_id`, `bucket_name` and a `bucket_key` in which `{{ ds }}` stands for the day.",
        'Either `deferrable=True` or `mode="reschedule"` frees the slot. `timeout` takes a `timedelta`.',
    ],
    done="It waits for its own day's file and no other, and holds no slot.",
)
@quick_aws_hooks()
def wait_stage(wait_for_flights: Any) -> None:
    lake = Lake(also_as="lake")
    for poke_interval in (0.5, 90):
        with trying(f"Given `poke_interval={poke_interval}`"):
            sensor = only_task(S3KeySensor, wait_for_flights, poke_interval)
            if sensor.poke_interval != poke_interval:
                raise NotYet(f"the sensor's was {sensor.poke_interval:g}. Pass it on.")
        require_settings(sensor)
    require_file_found(sensor, lake, FIRST_DAY)
    lake.put(*OTHER_FILES, text=CONTENT)
    with trying(f"In a run for {LATE_DAY}, with only other days' files and an unfinished `.csv.part`"):
        require_outcome(sensor, LATE_DAY, "kept waiting")
    require_file_found(sensor, lake, LATE_DAY)


def require_settings(sensor: S3KeySensor) -> None:
    if sensor.task_id != "wait_for_flights":
        raise NotYet(f"The task id is `{sensor.task_id}`, not `wait_for_flights`.")
    if sensor.aws_conn_id != "lake":
        raise NotYet(f"The sensor uses the connection `{sensor.aws_conn_id}`. Set `aws_conn_id` to `lake`.")
    if not (sensor.deferrable or sensor.reschedule):
        raise NotYet("The sensor would hold a slot while it waits. Defer it, or have it rescheduled.")
    require_a_long_wait(sensor, sensor.poke_interval)
    limit = sensor.execution_timeout
    if sensor.deferrable and limit and limit.total_seconds() < sensor.timeout:
        raise NotYet(f"`execution_timeout` would end the wait after {limit}, before the six hours are over.")


def require_file_found(sensor: S3KeySensor, lake: Lake, day: str) -> None:
    lake.put(f"flights/{day}.csv", text=CONTENT)
    with trying(f"In a run for {day}, with `flights/{day}.csv` in `{lake.bucket}`"):
        require_outcome(sensor, day, "passed")


def require_outcome(sensor: S3KeySensor, day: str, expected: str) -> None:
    outcome, run = poke_once(sensor, day)
    if outcome == "failed":
        report_task_error(run)
    if outcome != expected:
        fields = rendered(sensor, day)
        bucket = f" in `{fields['bucket_name']}`" if fields["bucket_name"] else ""
        raise NotYet(f"the sensor {outcome}. It looked for `{fields['bucket_key']}`{bucket}.")
