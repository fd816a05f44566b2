"""Joins an audit, an access log and a folder of answers: from allowed to visited."""
