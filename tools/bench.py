"""Time the helpers against the plain way, and print a Markdown table.

Usage: python tools/bench.py [AREA ...]     where an area is a module in tools/benchmarks
"""

import pkgutil
import subprocess
import sys
from importlib import import_module

from tools import benchmarks

AREAS = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 0.1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def row(figure: benchmarks.Figure) -> str:
    plain = "" if figure.plain is None else amount(figure.plain, figure.unit)
    ratio = f"{figure.plain / figure.ours:,.2f}×" if figure.plain and figure.ours else ""
    return f"| {figure.what} | {amount(figure.ours, figure.unit)} | {plain} | {ratio} | {figure.target} |"


def main(areas: list[str]) -> None:
    if unknown := set(areas) - set(AREAS):
        sys.exit(f"No such area: {', '.join(sorted(unknown))}. The areas are {', '.join(AREAS)}.")
    if len(areas) != 1:  # Each area gets a fresh process, so that one does not warm the next.
        for area in areas or AREAS:
            subprocess.run([sys.executable, __file__, area], check=True)
        return
    print(f"\n| {areas[0]} | Ours | Plain way | Plain / ours | Target |\n|---|---|---|---|---|", flush=True)
    for figure in import_module(f"tools.benchmarks.{areas[0]}").measure():
        print(row(figure), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
