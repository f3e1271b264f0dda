"""Loads a YAML file of connections, within limits, and without losing the spelling of `password: 0123`."""

from collections import Counter
from typing import Any

import yaml

from helpers.common.errors import LabError
from helpers.doctor.case import TEXT_FIELDS


class Unquoted(str):
    """The spelling of a text field that YAML turns into a number, a date or a boolean."""


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {str(key): value for key, value in super().construct_mapping(node, deep).items()}
        for key, value in node.value:
            is_text_field = key.value in TEXT_FIELDS and isinstance(value, yaml.ScalarNode)
            if is_text_field and not isinstance(mapping[key.value], str | None):
                mapping[key.value] = Unquoted(value.value)
        return mapping


def load_yaml(text: str, name: str, most_size: int, most_depth: int) -> tuple[Any, set[str]]:
    """The document, and the ids that it gives twice."""
    try:
        if not _is_within(text, most_size, most_depth):
            raise LabError(f"Cannot read {name}: it is nested too deeply, or its aliases make it too large.")
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None, set()
        ids = Counter(str(key.value) for key, _ in root.value) if isinstance(root, yaml.MappingNode) else {}
        return loader.construct_document(root), {key for key, count in ids.items() if count > 1}
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as fault:  # Its message quotes the line.
        mark = getattr(fault, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise LabError(
            f"Cannot read {name} as YAML{place}. Check the indentation, and quote values that have punctuation."
        ) from None


def _is_within(text: str, most_size: int, most_depth: int) -> bool:
    """Whether the document stays small and shallow once its aliases are written out."""
    size = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            sizes[event.anchor] = most_size  # Until it is closed, an alias to it is a loop.
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        if size > most_size or len(opened) > most_depth:
            return False
    return True
