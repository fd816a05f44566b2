"""The output of `guard export` and `guard try`."""
