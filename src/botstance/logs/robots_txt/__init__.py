"""The robots.txt that was in force for a request, and whether it blocked the request."""
