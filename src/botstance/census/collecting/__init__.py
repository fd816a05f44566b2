"""Fills a store from host lists, datasets, WARCs, folders of saved files and archives."""
