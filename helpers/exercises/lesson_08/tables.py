"""The lesson's tables, as its text defines them."""

DAILY = """CREATE TABLE daily (flight_date date, origin text, scheduled integer NOT NULL,
    cancelled integer NOT NULL CHECK (cancelled <= scheduled), PRIMARY KEY (flight_date, origin))"""
LOADS = """CREATE TABLE loads (source text, day date, row_count integer, first_loaded timestamptz,
    PRIMARY KEY (source, day))"""
AIRPORTS = ("EWR", "JFK", "LGA")
