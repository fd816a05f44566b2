"""The reading of one site, for the audit, the census and deep rounds of `watch`.

`visit` makes a `capture` of the site. The other modules fetch its parts, or say what they hold.
"""
