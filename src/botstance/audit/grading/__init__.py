"""The grade: earned from reach, and from refusals that hold."""
