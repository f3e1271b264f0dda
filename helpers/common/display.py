"""The one place that makes HTML. Text is escaped unless it is `Markup` that came from here.

Colours are JupyterLab's theme variables, so each display follows the light and the dark theme.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from markupsafe import Markup, escape

Tone = Literal["good", "bad", "warn", "info", "quiet"]

COLOURS: dict[Tone, str] = {
    "good": "var(--jp-success-color1, #388e3c)",
    "bad": "var(--jp-error-color1, #d32f2f)",
    "warn": "var(--jp-warn-color1, #f57c00)",
    "info": "var(--jp-brand-color1, #1976d2)",
    "quiet": "var(--jp-ui-font-color2, #757575)",
}


class Shown:
    """A result that is HTML in JupyterLab and plain text elsewhere."""

    def text(self) -> str:
        raise NotImplementedError

    def html(self) -> Markup:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        # The two classes keep MathJax away from text that holds dollar signs.
        return str(tag("div", self.html(), class_="tex2jax_ignore mathjax_ignore"))


def tag(name: str, *children: object, **attributes: Any) -> Markup:
    """An element. Write `class_` for `class`, and `_` for `-`, in an attribute's name."""
    written = "".join(f' {key.strip("_").replace("_", "-")}="{escape(v)}"' for key, v in attributes.items())
    return Markup(f"<{name}{written}>{join(children)}</{name}>")


def join(parts: Iterable[object]) -> Markup:
    return Markup("").join(parts)  # type: ignore[arg-type]


def prose(text: str) -> Markup:
    """A sentence in which `backticks` mark code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return join(tag("code", part) if index % 2 else part for index, part in enumerate(parts))


def code_block(text: str) -> Markup:
    return tag(
        "pre", text, style="margin:0.3em 0;white-space:pre-wrap;word-break:normal;overflow-wrap:anywhere"
    )


def coloured(text: object, tone: Tone) -> Markup:
    return tag("strong", text, style=f"color:{COLOURS[tone]}")


def panel(tone: Tone, *children: object) -> Markup:
    """A block with a coloured bar down its side."""
    style = f"border-left:4px solid {COLOURS[tone]};padding:0.4em 0.8em;margin:0.3em 0;line-height:1.5"
    return tag("div", *children, style=style)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    def row(cell_tag: str, cells: Sequence[object]) -> Markup:
        return tag("tr", *(tag(cell_tag, cell, style="text-align:left;vertical-align:top") for cell in cells))

    head = tag("thead", row("th", header)) if header else ""
    body = tag("tbody", *(row("td", cells) for cells in rows))
    return tag("table", head, body, style="margin:0.3em 0;table-layout:auto")


def graph(
    layers: Sequence[Sequence[str]], edges: Iterable[tuple[str, str]], boxes: Mapping[str, tuple[str, Tone]]
) -> Markup:
    """Boxes in columns from left to right, each with a caption and a tone, joined by lines."""
    height, row_step, gap = 40, 52, 40
    rows = max(map(len, layers))
    places, left = {}, 2
    for layer in layers:
        width = 20 + 8 * max(len(text) for name in layer for text in (name, boxes[name][0]))
        for row, name in enumerate(layer):
            places[name] = (left, 6 + (2 * row + rows - len(layer)) * row_step // 2, width)
        left += width + gap
    shapes = []
    for before, after in edges:
        (x1, y1, width), (x2, y2, _) = places[before], places[after]
        x1, y1, y2 = x1 + width, y1 + height // 2, y2 + height // 2
        line = f"M{x1} {y1}H{x2 - gap}C{x2 - 20} {y1} {x2 - 25} {y2} {x2 - 6} {y2}H{x2}m-6 -4l6 4l-6 4"
        shapes.append(tag("path", d=line, style=f"fill:none;stroke:{COLOURS['quiet']}"))
    for name, (x, y, width) in places.items():
        caption, colour = boxes[name][0], COLOURS[boxes[name][1]]
        outline = f"fill:var(--jp-layout-color0, white);stroke:{colour};stroke-width:2"
        shapes += [
            tag("rect", x=x, y=y, width=width, height=height, rx=6, style=outline),
            tag("text", name, x=x + width // 2, y=y + 17, style="fill:currentColor"),
            tag("text", caption, x=x + width // 2, y=y + 33, style=f"fill:{colour}"),
        ]
    width, height = left - gap + 2, rows * row_step
    style = "display:block;max-width:100%;height:auto;font:13px monospace;text-anchor:middle"
    return tag("svg", *shapes, width=width, height=height, viewBox=f"0 0 {width} {height}", style=style)
