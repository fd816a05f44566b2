"""The output of `check` and `test`."""
