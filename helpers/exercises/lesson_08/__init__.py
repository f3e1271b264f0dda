"""The exercises of lesson 08, the Postgres hook."""
