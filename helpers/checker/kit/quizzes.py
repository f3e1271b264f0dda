"""Exercises whose answer is a dict of questions, each with one word out of a few."""

import re

from helpers.checker.exercise import NotAttempted, NotYet


def judge_quiz(answers: object, key: dict[str, tuple[str, str]]) -> None:
    """Judge each word. `key` gives a question its right word, and a nudge for a wrong one."""
    if not isinstance(answers, dict) or answers.keys() != key.keys():
        raise NotYet("Keep the dict and its keys as they were, and replace only each `...`.")
    if all(given is ... for given in answers.values()):
        raise NotAttempted
    choices = sorted({word for word, _ in key.values()})
    for question, (word, nudge) in key.items():
        given = answers[question]
        if not isinstance(given, str):
            raise NotYet(f'"{question}" needs an answer: one word, in quotes.')
        named = [choice for choice in choices if re.search(rf"\b{re.escape(choice)}s?\b", given.lower())]
        if len(named) != 1 or re.search(r"\b(no|not|never)\b", given.lower()):
            raise NotYet(f'For "{question}", answer with one of: {", ".join(choices)}.')
        if named != [word]:
            raise NotYet(f'For "{question}", the answer is not `{given}`. {nudge}')
