"""The report of `ask`."""
