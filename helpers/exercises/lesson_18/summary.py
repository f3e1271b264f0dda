"""The check of the published summary."""

import json
from typing import Any

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.lake import Lake, quick_aws_hooks
from helpers.checker.kit.values import brief
from helpers.checker.kit.warehouse import Warehouse
from helpers.exercises.lesson_18.calling import call, require_new_hooks
from helpers.exercises.lesson_18.tables import query_after_the_stage, true_rows, warehouse_with

DAY, FAULTY_WIND = "2013-02-11", "2013-02-12"
QUESTIONS = {
    "day": "Write the day as it was given.",
    "flights": "Does it count each of the day's rows once, and no other day's?",
    "never_left": "Does it count the day's rows whose `dep_time` is NULL?",
    "max_wind_mph": "Is it the highest `wind_speed` of at most 200, with the day picked by `weather_date`?",
}
# The day, what is special about it, and the SQL that makes it so. Each change stays for the later trials.
TRIALS = (
    (DAY, f"For {DAY}", ""),
    (FAULTY_WIND, f"For {FAULTY_WIND}", ""),
    (
        DAY,
        f"On a second run for {DAY}, after its flights were corrected",
        """
        UPDATE flights SET dep_time = 2359 WHERE dep_time IS NULL AND origin = 'JFK';
        UPDATE flights SET dep_delay = NULL WHERE origin = 'JFK';
        INSERT INTO flights (flight_date, carrier, flight, origin, dest, sched_dep_time, time_hour)
        SELECT flight_date, carrier, flight, 'LGA', dest, sched_dep_time, time_hour FROM flights
        WHERE origin = 'EWR' AND carrier = 'UA' ON CONFLICT DO NOTHING
        """,
    ),
    (
        DAY,
        f"With winds of NULL, 200.1 and exactly 200 on {DAY}, when every flight left",
        """
        UPDATE flights SET dep_time = 2359 WHERE dep_time IS NULL;
        UPDATE weather SET wind_speed = CASE hour WHEN 23 THEN 200 WHEN 12 THEN 200.1 END
        WHERE hour IN (0, 12, 23) AND origin = 'LGA'
        """,
    ),
)


@exercise(
    hints=[
        "Query each table by itself. A join would repeat each flight for every reading.",
        "`count(*)` counts rows, and `count(dep_time)` only those where it is not NULL.",
        "`load_string` refuses to overwrite an object unless you pass `replace=True`.",
    ],
    done="The figures are right, the faulty wind is left out, and a second run replaces the first.",
)
@quick_aws_hooks()
def summary_stage(publish_summary: Any) -> None:
    lake = Lake(also_as="lake")
    warehouse = warehouse_with(
        flights=true_rows("flights", DAY, FAULTY_WIND), weather=true_rows("weather", DAY, FAULTY_WIND)
    )
    published: dict[str, dict[str, Any]] = {}
    for day, situation, change in TRIALS:
        with trying(situation):
            if change:
                query_after_the_stage(warehouse, change)
            published[day], others = true_summary(warehouse, day), other_days_rows(warehouse, day)
            looked_up = call(publish_summary, day)
            for expected in published.values():
                require_summary(lake, expected)
            if other_days_rows(warehouse, day) != others:
                raise NotYet("another day's rows in the warehouse changed. A run must touch no other day.")
    require_new_hooks(looked_up, "warehouse", "lake")


def true_summary(warehouse: Warehouse, day: str) -> dict[str, Any]:
    sql = f"""
        SELECT '{day}', count(*), count(*) - count(dep_time),
               (SELECT max(wind_speed) FROM weather WHERE weather_date = '{day}' AND wind_speed <= 200)
        FROM flights WHERE flight_date = '{day}'
    """
    return dict(zip(QUESTIONS, query_after_the_stage(warehouse, sql)[0], strict=True))


def other_days_rows(warehouse: Warehouse, day: str) -> list[tuple[Any, ...]]:
    sql = f"""
        SELECT flights::text FROM flights WHERE flight_date <> '{day}'
        UNION SELECT weather::text FROM weather WHERE weather_date <> '{day}' ORDER BY 1
    """
    return query_after_the_stage(warehouse, sql)


def require_summary(lake: Lake, expected: dict[str, Any]) -> None:
    key = f"summaries/{expected['day']}.json"
    if key not in (keys := lake.contents()):
        raise NotYet(f"there was no `{key}` in `{lake.bucket}`, which held `{brief(keys)}`.")
    content = lake.hook.get_conn().get_object(Bucket=lake.bucket, Key=key)["Body"].read()
    text = content.decode(errors="replace")[:200]
    try:
        summary = json.loads(content)
    except ValueError:
        raise NotYet(f"`{key}` held `{text}`, which is not JSON. Use `json.dumps`.") from None
    if not isinstance(summary, dict) or summary.keys() != expected.keys():
        raise NotYet(f"`{key}` held `{text}`, not an object with exactly the keys `{', '.join(expected)}`.")
    for name, value in expected.items():
        if summary[name] != value:
            advice = (
                "Take the value out of its row with `[0]`." if summary[name] == [value] else QUESTIONS[name]
            )
            raise NotYet(
                f"`{name}` in `{key}` should be `{value!r}`, and yours is `{summary[name]!r}`. {advice}"
            )
