"""The check of two tasks that may share nothing but the bucket and an XCom."""

import json
import os
from typing import Any

from helpers.checker import NotYet, exercise, trying
from helpers.checker.kit.lake import Lake, quick_aws_hooks
from helpers.checker.kit.refusals import refusal_by
from helpers.checker.kit.values import brief, require_number

BLIZZARD, CALM_DAY = "2013-02-08", "2013-03-08"
NEVER_LEFT = {BLIZZARD: 472, "2013-02-09": 393, CALM_DAY: 0}
CALM_FILE = """\
flight_date,carrier,flight,origin,dest,tailnum,sched_dep_time,dep_time,dep_delay,arr_delay,distance,time_hour
2013-03-08,US,1117,EWR,CLT,N197UW,500,458,-2,13,529,2013-03-08T10:00:00Z
"""
LONGEST_NAME = 2000  # Characters. The rows take many times more.


@exercise(
    hints=[
        "Which place can both machines reach? The first function already reads from it.",
        "Write the rows to the bucket with `load_string`, and return the key. Read them with `read_key`.",
        "Put the day in the key, and pass `replace=True` so that the task can be retried.",
    ],
    done="The data goes through S3 and only its name through XCom, so the tasks can run anywhere.",
)
@quick_aws_hooks()
def hand_over(answer: Any) -> None:
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise NotYet("Give the check both functions, as `(save_cancelled, count_cancelled)`.")
    save, count = answer
    lake = Lake()
    for day in NEVER_LEFT.keys() - {CALM_DAY}:
        lake.server.deliver(day)
    lake.put(f"flights/{CALM_DAY}.csv", text=CALM_FILE)
    sources = objects_in(lake)
    places: dict[str, Any] = {}
    for day in NEVER_LEFT:
        with trying(f"For {day}"):
            place = require_saved(save, lake, day, sources)
            if place in places.values():
                raise NotYet(
                    "the result named the same place as another day's. Overlapping runs would mix them."
                )
            places[day] = place
    for day, rows in NEVER_LEFT.items():
        with trying(f"For {day}, when {rows} flights never left"):
            require_count(count, places[day], rows)
    with trying("When the second task was retried"):
        require_count(count, places[BLIZZARD], NEVER_LEFT[BLIZZARD])
    with trying("When the first task was retried"):
        place = through_xcom(save(lake.conn_id, BLIZZARD))
        require_count(count, place, NEVER_LEFT[BLIZZARD])
    lake.hook.delete_objects(lake.bucket, [key for key in lake.contents() if key not in sources])
    with trying("With the saved rows removed from the bucket"):
        require_no_other_source(count, place, NEVER_LEFT[BLIZZARD])


def objects_in(lake: Lake) -> dict[str, tuple[str, int]]:
    """The checksum and the size of each object."""
    listing = lake.hook.get_conn().list_objects_v2(Bucket=lake.bucket)
    return {item["Key"]: (item["ETag"], item["Size"]) for item in listing.get("Contents", [])}


def require_saved(save: Any, lake: Lake, day: str, sources: dict[str, tuple[str, int]]) -> Any:
    """Run the first task, and return what the second would receive."""
    before = objects_in(lake)
    result = save(lake.conn_id, day)
    after, rows = objects_in(lake), NEVER_LEFT[day]
    for key in sources:
        if after.get(key) != sources[key]:
            raise NotYet(f"the sender's `{key}` was overwritten or removed. Use a key of your own.")
    if not rows:  # There is nothing that must be saved.
        return through_xcom(result)
    sizes = [size for _, (_, size) in after.items() - before.items()]
    if not sizes and isinstance(result, str | os.PathLike) and os.path.isfile(result):
        raise NotYet("the result names a file on this machine's disk. The next worker does not have it.")
    if result is None:
        raise NotYet("`save_cancelled` returned `None`, so the second task cannot know where to look.")
    place = through_xcom(result)
    if not sizes:
        raise NotYet(
            "nothing new is in the bucket, so a second machine has no rows to read. "
            "Save them there, with the `conn_id` that you are passed."
        )
    if sum(sizes) < 2 * rows:  # Any format will do, and even a compressed row takes more.
        raise NotYet(
            f"only {sum(sizes)} bytes were saved, too few to hold {rows} rows. Save the rows themselves."
        )
    return place


def through_xcom(value: object) -> Any:
    """The first task's result as the second receives it, on another machine."""
    try:
        text = json.dumps(value)
    except (TypeError, ValueError):
        raise NotYet(f"the result was `{brief(value)}`. Return the object's name as plain text.") from None
    if len(text) > LONGEST_NAME:
        raise NotYet(
            f"the result took {len(text)} characters. "
            "XCom lives in the metadata database: pass a name, not the rows themselves."
        )
    return json.loads(text)


def require_count(count: Any, place: Any, rows: int) -> None:
    found = count(Lake.conn_id, place)
    require_number(found)
    if found != rows:
        raise NotYet(f"`count_cancelled` gave `{brief(found)}`, not {rows}.")


def require_no_other_source(count: Any, place: Any, rows: int) -> None:
    """With nothing to read, the second task may fail or give another number."""

    def count_again() -> None:
        if count(Lake.conn_id, place) == rows:
            raise NotYet(
                f"`count_cancelled` still gave {rows}. It must read what the first task saved there."
            )

    refusal_by(count_again)
