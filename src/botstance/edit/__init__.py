"""Edits that make a file meet a policy, each proven over all paths, and how they are published."""
