"""Reads users' files as they were saved: compression, encoding, rows, header and wanted column."""
