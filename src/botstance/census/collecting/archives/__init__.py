"""Past captures from tables, from Common Crawl's index, and from web archives."""
