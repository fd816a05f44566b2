"""The alerts of `watch`."""
