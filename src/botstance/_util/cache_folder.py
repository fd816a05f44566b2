"""Where fetched lists are kept."""

import os


def cache_folder() -> str:
    """`BOTSTANCE_CACHE`, else the user's cache folder. It may not exist."""
    if chosen := os.environ.get("BOTSTANCE_CACHE"):
        return chosen
    from platformdirs import user_cache_dir

    return user_cache_dir("botstance")
