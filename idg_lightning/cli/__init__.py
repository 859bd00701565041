"""The commands. Heavy libraries load after the arguments are read, so help and mistakes answer at once."""

from idg_lightning.cli.commands import dashboard, explain, report

__all__ = ["dashboard", "explain", "report"]
