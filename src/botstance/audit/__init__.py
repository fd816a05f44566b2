"""The site audit: from a capture that `site` made to a report. `report` is the way in.

`reach` measures the pages that each vendor can use, `checks` names the problems, and `grading` and
`fixes` follow from both. `changes` compares two audits, and `many` audits a list of sites.
"""
