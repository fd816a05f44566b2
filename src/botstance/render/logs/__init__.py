"""The report of `logs`."""
