"""An audit's report, and the index of a list of audits."""
