"""The summary that `filter` prints, and its report for a lawyer."""
