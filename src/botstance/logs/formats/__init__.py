"""A parser for each kind of log line, and the detection of which one fits."""
