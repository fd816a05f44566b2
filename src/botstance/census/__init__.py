"""The store of many hosts' robots.txt captures, and what fills, judges and counts it.

`collecting` fills a store, and `figures` counts it. `filter`, `logs` and `watch` read it through
`store.py` and `timeline.py`.
"""
