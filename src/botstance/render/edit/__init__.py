"""The output of `diff`, `apply`, `confirm` and the policy gate."""
