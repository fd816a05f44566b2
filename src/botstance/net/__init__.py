"""The HTTP client and the ASGI server. It imports nothing, so reading a file stays quick."""
