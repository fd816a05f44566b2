"""Access logs: which AI bots came, whether they were real, and whether they obeyed.

`reader` gives a file's lines to a parser in `formats`, which gives each request to `counts`.
`workers` does that shard by shard and adds up, and `report_builder` makes the report.
"""
