"""Readers of all but robots.txt's rules: pages, sitemaps, rights notices and legal terms."""
