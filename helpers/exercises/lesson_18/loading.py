"""The checks of the two stages that replace a day's rows."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from helpers.checker import exercise, trying
from helpers.checker.kit.lake import Lake, quick_aws_hooks
from helpers.checker.kit.pauses import pauses_skipped
from helpers.checker.kit.refusals import refusal_by
from helpers.checker.kit.warehouse import Warehouse
from helpers.checker.kit.weather import fresh_api
from helpers.exercises.lesson_18.calling import Stage, call, require_failure, require_new_hooks
from helpers.exercises.lesson_18.tables import Row, require_table, true_rows, warehouse_with
from helpers.lab import register
from helpers.services.weather_api import WeatherApi

DAY_BEFORE, DAY, DAY_AFTER = "2013-02-11", "2013-02-12", "2013-02-13"  # The 12th has a faulty wind speed.
FIRST_LOAD = "Is each row committed, with its values as they came and NULL for a missing one?"
DELETE_FIRST = "Are all the day's old rows deleted first?"
EMPTY_FILE = "Either empty the day, or raise and keep what the table had."
UNCHANGED = "The table should have kept what it had. Are the delete and the load in one transaction?"


def refuse_rows(warehouse: Warehouse, table: str, condition: str) -> None:
    """Have the table refuse some new rows. Unlike a constraint, a trigger is not copied to a staging table."""
    warehouse.query(f"""
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN RAISE check_violation USING MESSAGE = ''The table refuses this row.''; END';
        CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON {table}
        FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION refuse()
    """)


def deliver(lake: Lake, day: str, rows: list[Row]) -> None:
    """Put a day's file in the lake as the sender does, with the number of rows in its metadata."""
    lines = [list(true_rows("flights", DAY)[0]), *(row.values() for row in rows)]
    text = "".join(",".join(field or "" for field in line) + "\n" for line in lines)
    lake.hook.get_conn().put_object(
        Bucket=lake.bucket, Key=f"flights/{day}.csv", Body=text, Metadata={"rows": str(len(rows))}
    )


def with_value(rows: list[Row], position: int, column: str, value: str) -> list[Row]:
    return [row | {column: value} if row is rows[position] else row for row in rows]


def damaged_files(rows: list[Row]) -> dict[str, list[Row]]:
    """Files that the table cannot match. One is long, so that a load in chunks fails halfway."""
    few = rows[:20]
    return {
        "`late` in one row's `dep_delay`": with_value(rows, 450, "dep_delay", "late"),
        "`12.5` in one row's `distance`": with_value(few, -1, "distance", "12.5"),
        "its last row cut short": [*few, dict(list(rows[-1].items())[:5])],
    }


@exercise(
    hints=[
        "Delete the day's rows and then load the file. Both must be in one transaction.",
        "Each call of `run` or `copy_expert` commits by itself. Use one `get_conn()`, and commit at the end.",
        'On its cursor: `with cursor.copy("COPY flights FROM STDIN (FORMAT csv, HEADER)") as copy:`, '
        "and inside it `copy.write(text)`.",
    ],
    done="A second run, a corrected file and a damaged file all leave the table right.",
)
@quick_aws_hooks()
def flights_stage(load_flights: Any) -> None:
    before, after = true_rows("flights", DAY_BEFORE)[::20], true_rows("flights", DAY_AFTER)[::20]
    rows = true_rows("flights", DAY)
    corrected = [
        rows[0] | {"dep_delay": "77", "arr_delay": None},
        rows[1] | {"tailnum": None, "distance": None},
        rows[2] | {"flight": "9999"},
        *rows[3:-1],
    ]
    with ThreadPoolExecutor() as pool:  # A first check has both servers to start.
        starting = pool.submit(warehouse_with, flights=before)
        lake, warehouse = Lake(also_as="lake"), starting.result()
    for situation, day, file, others, question in (
        (f"After loading {DAY_AFTER}", DAY_AFTER, after, before, FIRST_LOAD),
        (f"After loading {DAY}", DAY, rows, before + after, FIRST_LOAD),
        (f"On a second run for {DAY}, with a corrected file", DAY, corrected, before + after, DELETE_FIRST),
    ):
        with trying(situation):
            deliver(lake, day, file)
            looked_up = call(load_flights, day)
            require_table(warehouse, "flights", others + file, day, question)
    require_new_hooks(looked_up, "lake", "warehouse")

    kept = before + corrected + after
    for damage, file in damaged_files(rows).items():
        with trying(f"After a file with {damage}"):
            deliver(lake, DAY, file)
            require_failure(load_flights, DAY)
            require_table(warehouse, "flights", kept, DAY, UNCHANGED)
    with trying("When the table itself refused the file's last row"):
        refuse_rows(warehouse, "flights", "NEW.distance < 0")
        deliver(lake, DAY, with_value(rows[:20], -1, "distance", "-1"))
        require_failure(load_flights, DAY)
        require_table(warehouse, "flights", kept, DAY, UNCHANGED)
    with trying("When a sound file followed the damaged ones"):
        deliver(lake, DAY, rows)
        call(load_flights, DAY)
        require_table(warehouse, "flights", before + rows + after, DAY, DELETE_FIRST)
    with trying("After a file with a header and no rows"):
        deliver(lake, DAY, [])
        left = rows if refusal_by(call, load_flights, DAY) else []
        require_table(warehouse, "flights", before + left + after, DAY, EMPTY_FILE)


PAGE_SIZE = 30  # So that a day takes three requests.
EARLY_READINGS = 40
OUT_OF_DATE = f"UPDATE weather SET temp = 0 WHERE weather_date = '{DAY}'"
FETCH_FIRST = (
    "The table should have kept what it had. Are all the readings fetched before anything is committed?"
)
EMPTY_GENERATOR = "Does it test a list of the readings? A generator is true even when it yields nothing."


@exercise(
    hints=[
        "Fetch all the readings first, with `list(...)`. Touch the table only once you have some.",
        "Then delete the day's rows and insert the new ones on one connection, and commit.",
        "`cursor.executemany` takes dicts when the statement's placeholders are named, like `%(origin)s`.",
    ],
    done="It loads each day once, rides out a brief failure, and loses nothing to a lasting one.",
)
def weather_stage(load_weather: Any) -> None:
    api, warehouse = fresh_api(), warehouse_with(weather=true_rows("weather", DAY_BEFORE))
    register("weather", api.connection() | {"extra": {"page_size": PAGE_SIZE}})
    with pauses_skipped():
        kept = require_weather_replaced(load_weather, api, warehouse)
        require_api_faults_survived(load_weather, api, warehouse, kept)
        require_refused_readings_survived(load_weather, api, warehouse, kept)


def require_weather_replaced(stage: Stage, api: WeatherApi, warehouse: Warehouse) -> list[Row]:
    """Try the runs that must succeed, and return the rows that they leave."""
    others, readings = true_rows("weather", DAY_BEFORE, DAY_AFTER), true_rows("weather", DAY)
    with trying(f"After loading {DAY_AFTER}"):
        call(stage, DAY_AFTER)
        require_table(warehouse, "weather", others, DAY_AFTER, FIRST_LOAD)
    with trying(f"After loading {DAY}, from an API that failed once"):
        api.fail(times=1)
        call(stage, DAY)
        require_table(warehouse, "weather", others + readings, DAY, FIRST_LOAD)
    with trying(f"On a second run for {DAY}, over old rows, when the API had only {EARLY_READINGS} readings"):
        warehouse.query(OUT_OF_DATE)
        api.hold_back(DAY, all_but=EARLY_READINGS)
        looked_up = call(stage, DAY)
        kept = others + readings[:EARLY_READINGS]
        require_table(warehouse, "weather", kept, DAY, DELETE_FIRST)
    require_new_hooks(looked_up, "weather", "warehouse")
    return kept


def require_api_faults_survived(stage: Stage, api: WeatherApi, warehouse: Warehouse, kept: list[Row]) -> None:
    with trying("When the API had no readings for the day"):
        api.hold_back(DAY)
        require_failure(stage, DAY, EMPTY_GENERATOR)
        require_table(warehouse, "weather", kept, DAY, FETCH_FIRST)
    outages = [("When the API refused every request", 0, 403)]
    if pages_sent(api):  # A stage that does without the hook may fetch the day in one request.
        outages.append(("When the API sent one page and then kept failing", 1, 503))
    for situation, pages, status in outages:
        with trying(situation):
            fail_after(api, pages, status)
            require_failure(stage, DAY)
            require_table(warehouse, "weather", kept, DAY, FETCH_FIRST)


def pages_sent(api: WeatherApi) -> int:
    return sum(request.query.get("limit") == str(PAGE_SIZE) for request in api.requests)


def fail_after(api: WeatherApi, pages: int, status: int) -> None:
    """Have the API fail every request once it has sent so many of the hook's pages."""

    def fail_if_due() -> None:
        if pages_sent(api) >= pages:
            api.fail(status=status)

    api.reset()
    api.before_each_request = fail_if_due


def require_refused_readings_survived(
    stage: Stage, api: WeatherApi, warehouse: Warehouse, kept: list[Row]
) -> None:
    api.reset()
    with trying("When the table refused a reading as a duplicate"):
        warehouse.query(
            f"CREATE UNIQUE INDEX late ON weather (origin) WHERE hour > 21 AND weather_date = '{DAY}'"
        )
        require_failure(stage, DAY)
        require_table(warehouse, "weather", kept, DAY, UNCHANGED)
    with trying("When the table refused a reading"):
        warehouse.query("DROP INDEX late")
        refuse_rows(warehouse, "weather", "NEW.hour = 23")
        require_failure(stage, DAY)
        require_table(warehouse, "weather", kept, DAY, UNCHANGED)
