"""Sites made by real software and served on loopback, each with its true reach.

A module for each program has `SOUND` and `BROKEN`, the names of its setups, and
`serve(folder, setup)`, a context manager for a `RealSite`.
"""
