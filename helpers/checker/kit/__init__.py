"""What checks are written with. docs/maintaining.md lists it all.

Import from the module that you need: each loads only its own providers.
"""
