"""The exercises on pages: reading all of them, and choosing their size."""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

from helpers.checker.exercise import NotYet, exercise, stop_the_answer, trying
from helpers.checker.kit.values import as_airflow_reads, brief, require_type

# The number of rows, the most that each page in turn may hold, and the size to ask for.
PAGINGS = [
    (130, [20], 50),
    (60, [100], 30),
    (7, [3], 5),
    (90, [20, 5], 50),
    (101, [1, 9, 100, 4], 10),
    (1, [20], 50),
    (0, [20], 50),
    (1201, [4], 100),
]


class CappedServer:
    """Serves the rows 0, 1, 2... in pages that are cut to each of `caps` in turn."""

    def __init__(self, total: int, caps: list[int]) -> None:
        self.rows = [{"row": number} for number in range(total)]
        self.caps = cycle(caps)
        self.limits: list[int] = []  # What each request asked for.

    def get_page(self, offset: int, limit: int) -> dict[str, Any]:
        self.limits.append(limit)
        if len(self.limits) > len(self.rows) + 10:
            stop_the_answer(
                NotYet("the loop did not stop. Does the offset move on, and does the loop end at `total`?")
            )
            raise KeyboardInterrupt
        return {"results": self.rows[offset:][: min(limit, next(self.caps))], "total": len(self.rows)}


@exercise(
    hints=[
        "You ask for 50 rows and 20 arrive. At which offset does the next page start?",
        "Move the offset on by what arrived, not by what you asked for.",
        'The number of rows that arrived is `len(page["results"])`.',
    ],
    done="The next page starts where this one ended, whatever you asked for.",
)
def capped_pages(every_row: Any) -> None:
    for total, caps, page_size in PAGINGS:
        server, sent = CappedServer(total, caps), " or ".join(map(str, caps))
        with trying(f"For {total} rows, asked for {page_size} at a time and sent at most {sent} at a time"):
            result = every_row(server.get_page, page_size)
            require_type(result, Iterator, "a generator that yields the rows")
            first = list(islice(result, 1))
            if len(server.limits) > 2:  # One more than it needs, for a loop that asks for the total first.
                raise NotYet(
                    f"the loop made {len(server.limits)} requests before it yielded a row. "
                    "Yield each page's rows as the page arrives."
                )
            require_each_row_once([*first, *islice(result, 10 * total)], server.rows)
            if (largest := max(server.limits, default=0)) > page_size:
                raise NotYet(f"the loop asked for {largest} rows at once. Keep asking for `page_size` rows.")
            if len(server.limits) > total // min(*caps, page_size) + 3:
                raise NotYet(
                    f"the loop made {len(server.limits)} requests. Keep asking for `page_size` rows."
                )


def require_each_row_once(rows: list[Any], expected: list[dict[str, int]]) -> None:
    if strays := [row for row in rows if not isinstance(row, dict) or row not in expected]:
        raise NotYet(f"`{brief(strays[0])}` came out, which is not a row. Use `yield from` on `results`.")
    if len(rows) >= len(expected) and rows != expected:
        raise NotYet("some rows came out repeated or out of order.")
    if missing := sorted(set(range(len(expected))) - {row["row"] for row in rows}):
        question = (
            "Does the next offset jump over rows that never arrived?"
            if any(row["row"] > missing[0] for row in rows)
            else "Does the loop end too soon?"
        )
        raise NotYet(
            f"only {len(expected) - len(missing)} came out. "
            f"The first one missing is at offset {missing[0]}. {question}"
        )


@exercise(
    hints=[
        "`connection.extra_dejson` is a dict. In a URI, every value in it is text.",
        "`.get(name, 100)` gives 100 only when the key is missing, not when its value is `None`.",
        'Try `int(connection.extra_dejson.get("page_size") or 100)`.',
    ],
    done="The argument wins, then the connection, then the default, however the connection was written.",
)
def page_size_from_extra(choose_page_size: Any) -> None:
    cases = [
        (None, '{"conn_type": "weather"}', 100, "That is the default."),
        (None, '{"extra": {"page_size": 40}}', 40, "With no argument, the extra decides."),
        (10, '{"extra": {"page_size": 40}}', 10, "The argument wins."),
        (100, '{"extra": {"page_size": 40}}', 100, "The argument wins, even when it equals the default."),
        (7, '{"conn_type": "weather"}', 7, "The argument wins."),
        (None, "weather://?page_size=25", 25, "A URI holds every extra as text."),
        (60, "weather://?page_size=25", 60, "The argument wins."),
        (None, '{"extra": {"page_size": null}}', 100, "An empty field means the default."),
        (1, '{"extra": {"page_size": null}}', 1, "The argument wins."),
        (None, '{"extra": {"timeout": 5}}', 100, "That is the default."),
        (None, "weather://?timeout=5&page_size=1", 1, "With no argument, the extra decides."),
    ]
    for argument, text, expected, rule in cases:
        connection = as_airflow_reads(text)
        with trying(f"For the argument `{argument}` and the extra `{connection.extra}`"):
            size = choose_page_size(argument, connection)
            require_type(size, (int, str), "an `int`")  # Text is shown beside its case's rule.
            if size != expected:
                raise NotYet(f"the size should be `{expected}`, and yours is `{brief(size)}`. {rule}")
