"""How much of a site each vendor can use, and where the rest is lost."""
