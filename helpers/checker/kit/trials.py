"""Inputs that are varied enough to tell a right answer from a lucky one, and the same on every run."""

# Each has broken some way of quoting: for a URI, JSON, SQL, CSV, a shell or a format string.
AWKWARD_TEXTS = (
    "o'hare",
    'say "when"',
    "pa$$word",
    "50%beef %s",
    "back\\slash\\n",
    "1999/iris?a=b&c#d",
    "red iris+1",
    "a,b;c:d@e",
    "{ds} [x]",
    "naïve 雪 5€",
)
