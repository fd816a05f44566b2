"""Datasets as batches of Arrow columns: their readers, their writer, their URLs and dates."""
