"""A group of commands that loads each only when it runs."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import click

from botstance.cli.overwrites import refuse_overwrites


class LazyGroup(click.Group):
    def __init__(
        self,
        *args: Any,
        package: str,
        modules: Sequence[str],
        jobs: Mapping[str, Sequence[str]] | None = None,
        **rest: Any,
    ) -> None:
        super().__init__(*args, **rest)
        self._package = package
        self._modules = modules
        self._jobs = jobs or {"Commands": modules}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._modules:
            return None
        command: click.Command = import_module(f"{self._package}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands under a heading for each job, in one column."""
        widest = max(map(len, self._modules))
        room = formatter.width - widest - 4
        for job, names in self._jobs.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(job):
                formatter.write_dl(
                    (name.ljust(widest), command.get_short_help_str(room))
                    for name, command in commands.items()
                    if command
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            name, command, rest = super().resolve_command(ctx, args)
        except click.exceptions.NoSuchCommand:
            if "." in args[0] or "/" in args[0]:
                meant = f"{ctx.command_path} {self._modules[0]} {args[0]}"
                ctx.fail(f"No such command {args[0]!r}. Did you mean '{meant}'?")
            # Click suggests only commands that are already loaded.
            raise click.exceptions.NoSuchCommand(args[0], possibilities=self._modules) from None
        if command is not None and not ctx.resilient_parsing:
            refuse_overwrites(command, rest)
        return name, command, rest
