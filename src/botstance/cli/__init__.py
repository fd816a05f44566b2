"""The `botstance` command: arguments in, a rendered result out."""

from botstance.cli.app import main

__all__ = ["main"]
