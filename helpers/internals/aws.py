"""Keeps botocore out of the one folder of the learner's that no variable can move."""

import os
from functools import cache
from typing import Any

from wrapt import register_post_import_hook


@cache
def ignore_personal_models() -> None:
    """Stop botocore reading `~/.aws/models`, whose files would replace its own descriptions of services."""

    def redirect(loaders: Any) -> None:
        loaders.Loader.CUSTOMER_DATA_PATH = os.devnull

    register_post_import_hook(redirect, "botocore.loaders")  # Most lessons never import it.
