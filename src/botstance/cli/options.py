"""Options that commands share, so that each is spelt one way."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import partial, reduce, wraps
from typing import Any, NamedTuple

import click
from click.shell_completion import CompletionItem

from botstance._util.dates import given_day
from botstance._util.wording import listed
from botstance.cli.registry_age import REGISTRY_GIVEN
from botstance.errors import InputError
from botstance.net.settings import FetchSettings
from botstance.net.targets import capture_targets
from botstance.registry import USES, Registry, Use, load_registry
from botstance.robots.readings import READINGS
from botstance.stance.outcome import RobotsTxt, read_capture

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# Enough to keep the client busy, and few enough that a long list takes little memory.
_TARGETS_AT_ONCE = 200
# Windows leaves `*.log` to the program. Click would expand `--agent *` too.
_SHELL_EXPANDS = os.name != "nt"
_OUT = "botstance.out"
_FORMATS = {
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    **dict.fromkeys(["md", "markdown"], "markdown"),
    **dict.fromkeys(["html", "htm"], "html"),
    **dict.fromkeys(["parquet", "pq"], "parquet"),
    "csv": "csv",
    "svg": "svg",
}
# Other programs would take a file with such a name for something that it is not.
_NOT_WRITTEN = frozenset(
    {
        *("tsv", "xls", "xlsx", "ods", "pdf", "docx", "xml", "yaml", "yml", "png"),
        *("arrow", "feather", "avro", "orc", "db", "duckdb", "sqlite"),
        *("gz", "bz2", "xz", "zst", "zip"),
    }
)


def complete_path(_ctx: click.Context, _param: click.Parameter, start: str) -> list[CompletionItem]:
    return [CompletionItem(start, type="file")]


def files_argument(name: str, metavar: str, *, required: bool = True) -> Decorator:
    """Any number of arguments that may name files."""
    return click.argument(
        name,
        metavar=metavar,
        nargs=-1,
        required=required,
        callback=_expanded,
        shell_complete=complete_path,
    )


def _expanded(_ctx: click.Context, _param: click.Parameter, given: Sequence[str]) -> Sequence[str]:
    if _SHELL_EXPANDS:
        return given
    from glob import glob

    return [
        name
        for each in given
        for name in sorted(glob(os.path.expanduser(each), recursive=True)) or [each]
    ]


def completing(names: Callable[[], Iterable[str]]) -> Callable[..., list[str]]:
    """A completer that offers these names in any case, and loads them only when it is asked."""
    return lambda _ctx, _param, start: [
        name for name in names() if name.lower().startswith(start.lower())
    ]


complete_token = completing(lambda: (token.token for token in load_registry().tokens))


def complete_use(_ctx: click.Context, _param: click.Parameter, start: str) -> list[str]:
    return [use for use in USES if use.startswith(start)]


def with_options(*options: Decorator) -> Decorator:
    """One decorator for these options, which the help lists in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def option_group(name: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """Options that a command receives as one argument, `name`, which `build` makes of them."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @with_options(*options)
        @wraps(command)
        def with_value(**given: Any) -> Any:
            own = click.command()(with_options(*options)(lambda: None)).params
            given[name] = build(**{str(each.name): given.pop(str(each.name)) for each in own})
            return command(**given)

        return with_value

    return decorate


def number_option(flag: str, kind: Any, default: Any, help: str, metavar: str = "N") -> Decorator:
    return click.option(
        flag, metavar=metavar, type=kind, default=default, show_default=True, help=help
    )


def format_option(*formats: str) -> Decorator:
    """A `--format` option that defaults to what the ending of `-o` names, or else to the first."""
    formats = formats or ("text", "json")

    def chosen(ctx: click.Context, _param: click.Parameter, given: str | None) -> str:
        out = ctx.meta.get(_OUT) or "-"
        ending = os.path.splitext(out)[1][1:].lower()
        named = _FORMATS.get(ending)
        if not given and (ending in _NOT_WRITTEN or (named and named not in formats)):
            choices = listed(formats, last="or")
            raise click.UsageError(f"cannot write a .{ending} file; this command writes {choices}")
        if given == "parquet" and out == "-":
            raise click.UsageError("Parquet needs a file; give -o FILE.parquet")
        return given or named or formats[0]

    return click.option(
        "--format",
        "output_format",
        type=click.Choice(formats, case_sensitive=False),
        callback=chosen,
        help=f"How to write the result. Default: {formats[0]}.",
    )


def _to_date(_ctx: click.Context, _param: click.Parameter, text: str | None) -> date:
    try:
        return date.today() if text is None else given_day(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def _to_registry(ctx: click.Context, _param: click.Parameter, paths: Sequence[str]) -> Registry:
    ctx.meta[REGISTRY_GIVEN] = ctx, paths
    return load_registry(*paths)


def date_option(*names: str, help: str) -> Decorator:
    """A day with no default."""
    return click.option(
        *names,
        metavar="DATE",
        callback=lambda ctx, param, text: None if text is None else _to_date(ctx, param, text),
        help=f"{help} Write it as YYYY-MM-DD.",
    )


def all_option(help: str) -> Decorator:
    return click.option("--all", "everything", is_flag=True, help=help)


as_of_option = click.option(
    "--as-of",
    metavar="DATE",
    callback=_to_date,
    help="Apply the vendors' start dates as on this day, not today. Write it as YYYY-MM-DD.",
)
registry_files_option = partial(
    click.option,
    "--registry",
    type=click.Path(),
    multiple=True,
    envvar="BOTSTANCE_REGISTRY",
    help="A TOML file that adds or overrides vendors and crawlers. May be repeated.",
)
registry_option = registry_files_option(callback=_to_registry)
out_option_named = partial(
    click.option,
    metavar="FILE",
    type=click.Path(readable=False),
    is_eager=True,
    callback=lambda ctx, _param, path: ctx.meta.setdefault(_OUT, path),
    help="Where to write; - for standard output. Without --format, its ending picks the format.",
)
out_option = out_option_named("-o", "--out")
reading_option = click.option(
    "--reading",
    type=click.Choice(list(READINGS), case_sensitive=False),
    default="standard",
    help="Which kind of parser to read the file as. Default: standard.",
)
user_agent_option = click.option(
    "--user-agent",
    metavar="TEXT",
    default=FetchSettings().user_agent,
    help="The User-Agent to fetch with.",
)
timeout_option = number_option(
    "--timeout",
    float,
    FetchSettings().timeout,
    "The deadline for one whole fetch.",
    metavar="SECONDS",
)
allow_private_option = click.option(
    "--allow-private", is_flag=True, help="Also fetch hosts at private or loopback addresses."
)
_READER_OPTIONS = (registry_option, user_agent_option, timeout_option)


class TargetReader(NamedTuple):
    """How the user wants targets fetched and read."""

    reading: str
    registry: Registry
    settings: FetchSettings

    def each(self, targets: Sequence[str]) -> Iterator[tuple[str, RobotsTxt | InputError]]:
        for start in range(0, len(targets), _TARGETS_AT_ONCE):
            batch = targets[start : start + _TARGETS_AT_ONCE]
            for target, result in zip(batch, capture_targets(batch, self.settings), strict=True):
                if isinstance(result, InputError):
                    yield target, result
                else:
                    yield target, read_capture(result, self.reading, self.registry)


def _reader(registry: Registry, reading: str = "standard", **fetching: Any) -> TargetReader:
    return TargetReader(reading, registry, FetchSettings(**fetching))


reader_options = option_group("reader", _reader, reading_option, *_READER_OPTIONS)
standard_reader_options = option_group("reader", _reader, *_READER_OPTIONS)


def _to_uses(_ctx: click.Context, param: click.Parameter, values: Sequence[str]) -> list[Use]:
    if not values:
        return []
    from botstance.policy.file import use_named
    from botstance.registry.toml_files import blaming

    with blaming(param.opts[0]):
        return [use_named(word) for value in values for word in value.strip(", ").split(",")]


def _policy(policy_files: Sequence[str], refuse: list[Use], allow: list[Use]) -> object:
    """The policy, or None when none was given. The command must have `registry_option`."""
    if len(policy_files) > 1:
        raise InputError("--policy is given twice; put the wishes in one file")
    if not (policy_files or refuse or allow):
        return None
    from botstance.jobs.apply import load_policy

    given = click.get_current_context().params
    registry, for_guard = given["registry"], "exempt" in given
    return load_policy(
        *policy_files, refuse=refuse, allow=allow, registry=registry, for_guard=for_guard
    )


_use_option = partial(
    click.option, metavar="USE", multiple=True, callback=_to_uses, shell_complete=complete_use
)
use_options = with_options(
    _use_option("--refuse", help=f"A use to refuse: {listed(USES, last='or')}. May be repeated."),
    _use_option("--allow", help="A use to allow. May be repeated, or a list with commas."),
)
policy_options = option_group(
    "policy",
    _policy,
    click.option(
        "--policy",
        "policy_files",
        metavar="FILE",
        multiple=True,  # Otherwise a second file would silently displace the first.
        shell_complete=complete_path,
        help="A policy file, as `botstance init` writes. --refuse and --allow override it.",
    ),
    use_options,
)
