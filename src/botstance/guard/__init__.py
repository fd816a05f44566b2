"""Denies forged and disobedient bots: live at a server, on trial in a log, or as exported rules."""
