from collections.abc import Callable, Iterator


def every_row(get_page: Callable[[int, int], dict], page_size: int) -> Iterator[dict]:
    offset, total = 0, 1
    while offset < total:
        page = get_page(offset, page_size)
        yield from page["results"]
        offset, total = offset + len(page["results"]), page["total"]
