"""What `filter` says of a run."""
