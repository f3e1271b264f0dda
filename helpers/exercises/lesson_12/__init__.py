"""The exercises of lesson 12, the HTTP hook."""
