"""What the doctor's tests share."""

import json


def everything_shown(report):
    """Each way in which a report can reach a screen, apart from `.fields` and `.fixed`."""
    others = {name: value for name, value in vars(report).items() if name not in ("fields", "fixed")}
    return "\n".join([repr(report), report._repr_html_(), json.dumps(report.data()), repr(others)])


def as_text(case):
    return case if isinstance(case, str) else json.dumps(case)


def filled(fields):
    return {name: value for name, value in fields.items() if value}


def codes(problems):
    return [problem.code for problem in problems]
