"""Reads what was meant to be JSON, and names each liberty that it had to allow."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

SINGLE_QUOTES = "it has single quotes, as Python prints them, where JSON needs double quotes"
CURLY_QUOTES = "an editor has made its quotes curly"
NO_QUOTES = "a key or a text has no double quotes; a shell removes them unless single quotes wrap the whole"
ESCAPED_QUOTES = "its quotes have backslashes before them"
PYTHON_WORDS = "it has `True`, `False` or `None` where JSON needs `true`, `false` or `null`"
SPARE_COMMA = "a comma has nothing after it"
MISSING_COMMA = "a comma is missing"
EQUALS = "it has `=` where JSON needs `:`"
COMMENT = "it has a comment, which JSON does not allow"
BACKSLASH = "a backslash in a text is not doubled"
INNER_QUOTE = 'a double quote inside a text is not written as `\\"`'
LINE_BREAK = "a text has a raw line break or tab"
UNCLOSED = "a closing bracket is missing"
LEFTOVER = "something follows the closing brace"

_CLOSERS = {'"': '"“”', "'": "'‘’", "“": '”“"', "”": '”“"', "„": '“”"', "‘": "’‘'", "’": "’‘'"}
_KEY = r"""["'“”‘’]?[A-Za-z_][\w-]{0,63}["'“”‘’]?[ ]?[:=]"""
_GAP = re.compile(r"\s*(?:(?P<comment>(?:#|//)[^\n]*|/\*.*?(?:\*/|\Z))\s*)*", re.S)
_AFTER_KEY = re.compile(r"\s*[:=]")
_AFTER_TEXT = re.compile(
    rf"""\s*(?:\Z|[}}\]]\s*(?:\Z|[,;}}\]#/]|["']\s*[,}}]|{_KEY})|[,;]\s*(?:\Z|["'“‘{{}}\[\],#/\d]|{_KEY}))"""
    rf"""|\s+(?:#|//|/\*)|\s*(?=["'“‘]){_KEY}"""
)
_BARE_KEY = re.compile(r"[\w.-]+")
_BARE_VALUE = re.compile(
    rf"""(?:\$\{{[^{{}}]*\}}|.)*?(?=,\s*(?:{_KEY}|[,}}#]|//|\Z)|\}}\s*(?:[,}}\]#]|\Z)|\n|(?<=\s)(?:#|//|"\w)|\Z)"""
)
_BARE_ITEM = re.compile(r"[^,\]]*")
_WORDS = {"True": True, "False": False, "None": None, "TRUE": True, "FALSE": False, "NULL": None}


class NotJsonError(Exception):
    """The text is too far from JSON to guess at."""


class Decimal(float):
    """A number that remembers its spelling, since `1.10` may have been meant as text."""

    spelling: str

    def __new__(cls, spelling: str) -> "Decimal":
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number


@dataclass(repr=False)
class Loaded:
    value: Any = None
    liberties: list[str] = field(default_factory=list)
    repeated_keys: list[str] = field(default_factory=list)

    def allow(self, liberty: str) -> None:
        if liberty not in self.liberties:
            self.liberties.append(liberty)

    def object_of(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.get(key, value) != value:
                self.repeated_keys.append(key)
            found[key] = value
        return found


def load(text: str) -> Loaded | None:
    """The value that `text` was meant to be, or None if that cannot be told."""
    loaded = Loaded()
    with suppress(ValueError):
        loaded.value = json.loads(text, object_pairs_hook=loaded.object_of, parse_float=Decimal)
        return loaded
    if doubling := re.match(r'\{\s*(\\"|""(?=\w))', text):
        plain = re.sub(r'\\(["\\])', r"\1", text) if "\\" in doubling[1] else text.replace('""', '"')
        if unescaped := load(plain):
            unescaped.allow(ESCAPED_QUOTES if "\\" in doubling[1] else "its quotes are doubled")
        return unescaped
    with suppress(NotJsonError):
        return _Reader(text.strip()).whole()
    return None


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.loaded = text, 0, Loaded()

    def whole(self) -> Loaded:
        if self.peek() not in ("{", "["):
            raise NotJsonError
        self.loaded.value = self.value(_BARE_VALUE)
        if self.peek():
            if self.text[self.at :].strip("},;'\" \n"):
                raise NotJsonError
            self.loaded.allow(LEFTOVER)
        if not self.loaded.liberties:
            self.loaded.allow("it has a character that JSON does not allow")
        return self.loaded

    def peek(self) -> str:
        """The next character that is no space or comment."""
        if gap := _GAP.match(self.text, self.at):
            self.at = gap.end()
            if gap["comment"]:
                self.loaded.allow(COMMENT)
        return self.text[self.at : self.at + 1]

    def take(self, pattern: re.Pattern[str]) -> str:
        if not (match := pattern.match(self.text, self.at)) or not match[0].strip():
            raise NotJsonError
        self.at = match.end()
        return match[0].strip()

    def value(self, bare: re.Pattern[str]) -> Any:
        first = self.peek()
        if first == "{":
            return self.loaded.object_of(self.items("}"))
        if first == "[":
            return self.items("]")
        if first in _CLOSERS:
            return self.unescaped_object() or self.string(_AFTER_TEXT)
        return self.bare(self.take(bare))

    def items(self, closer: str) -> list[Any]:
        self.at += 1
        items: list[Any] = []
        commas = 0
        while (next_one := self.peek()) not in (closer, ""):
            if next_one in ",;":
                self.at, commas = self.at + 1, commas + 1
                continue
            if commas != bool(items):
                self.loaded.allow(SPARE_COMMA if commas else MISSING_COMMA)
            items.append(self.pair() if closer == "}" else self.value(_BARE_ITEM))
            commas = 0
        if not next_one and (commas or not items):
            raise NotJsonError
        if commas or not next_one:
            self.loaded.allow(SPARE_COMMA if commas else UNCLOSED)
        self.at += len(next_one)
        return items

    def pair(self) -> tuple[str, Any]:
        if self.peek() in _CLOSERS:
            key = self.string(_AFTER_KEY)
        else:
            key = self.take(_BARE_KEY)
            self.loaded.allow(NO_QUOTES)
        if self.take(_AFTER_KEY) == "=":
            self.loaded.allow(EQUALS)
        return key, self.value(_BARE_VALUE)

    def bare(self, word: str) -> Any:
        if word in _WORDS:
            self.loaded.allow(PYTHON_WORDS)
            return _WORDS[word]
        with suppress(ValueError):
            return json.loads(word, parse_float=Decimal)
        self.loaded.allow(NO_QUOTES)
        return word

    def unescaped_object(self) -> Any:
        """The object in `"{"a": 1}"`, whose inner quotes were not escaped."""
        if not re.match(r'"\{\s*"\w', self.text[self.at : self.at + 40]):
            return None
        self.at += 1
        inner = self.value(_BARE_VALUE)
        self.take(re.compile('"'))
        self.loaded.allow(INNER_QUOTE)
        return inner

    def string(self, follower: re.Pattern[str]) -> str:
        """A quoted text. It ends at the first quote after which the document can go on."""
        opener, start = self.text[self.at], self.at + 1
        for quote in re.compile(rf"\\.|[{_CLOSERS[opener]}]", re.S).finditer(self.text, start):
            if len(quote[0]) == 1 and follower.match(self.text, quote.end()):
                self.at = quote.end()
                if opener + quote[0] != '""':
                    self.loaded.allow(SINGLE_QUOTES if opener + quote[0] == "''" else CURLY_QUOTES)
                return self.unescaped(self.text[start : quote.start()], opener)
        raise NotJsonError

    def unescaped(self, body: str, opener: str) -> str:
        if re.search(r"[\n\t]", body):
            self.loaded.allow(LINE_BREAK)
        if '"' in re.sub(r"\\.", "", body) and opener == '"':
            if re.search(r'"\s*:\s*["\d]', body):  # A quote was lost, and this text has run into the next.
                raise NotJsonError
            self.loaded.allow(INNER_QUOTE)
        respelt = re.sub(r'\\.|"', lambda m: {'"': '\\"', "\\'": "'"}.get(m[0], m[0]), body)
        try:
            return json.loads(f'"{respelt}"', strict=False)
        except ValueError:
            self.loaded.allow(BACKSLASH)
            return body
