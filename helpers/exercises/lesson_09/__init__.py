"""The exercises of lesson 09, moving data."""
