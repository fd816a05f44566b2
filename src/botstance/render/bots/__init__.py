"""The directory of crawlers."""
