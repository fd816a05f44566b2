"""Marks each row of a dataset keep, drop or unknown, by what a census store says of its URL.

The command starts in `run`, and the library in `url_filter`. Both give batches of rows to
`row_judge`, which finds each row's `capture_in_force` and has workers judge its path.
"""
