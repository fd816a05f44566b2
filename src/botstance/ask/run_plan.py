"""What a run will send, worked out before any money is spent."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from math import inf
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from botstance._util.wording import listed, words_in
from botstance.ask.assistants import ASSISTANTS, AssistantConfig
from botstance.ask.records import AskedQuestion
from botstance.ask.run_folder import (
    FORMAT,
    MOST_REPEATS,
    AnswerKey,
    RunHeader,
    StoredRun,
    read_run,
    run_files,
    run_path,
)
from botstance.errors import InputError

REPEATS = 3
TIMEOUT = 600
# So long after its start, a run stands, and only its failures are asked again. It is short of a
# day, so that a daily job whose clock wanders is not skipped.
_DAY = timedelta(hours=23, minutes=50)
# These are what the assistant said, and asking until it says something else would bias the counts.
_FINAL = ("refused", "incomplete")


class DryRun(Struct, frozen=True):
    """What a run would send. Retries and paused turns add requests."""

    run: int
    resumes: bool
    requests: int
    requests_by_assistant: dict[str, int]


class RunPlan(NamedTuple):
    """A new or resumed run, and the answers that it has yet to ask for."""

    stored: StoredRun
    assistants: list[AssistantConfig]
    answer_keys: list[AnswerKey]
    # The size of the run's file when the plan was made; None for a new run.
    size: int | None
    # Whether a run that lacks answers is left behind, since it asked something else.
    leaves_unfinished: bool = False

    @property
    def requests(self) -> Counter[str]:
        return Counter(key.assistant for key in self.answer_keys)

    def summary(self) -> DryRun:
        return DryRun(
            self.stored.number, self.size is not None, len(self.answer_keys), dict(self.requests)
        )


def choose_assistants(
    names: str | Iterable[str] = (),
    models: Mapping[str, str] | None = None,
    rates: Mapping[str, float] | None = None,
    *,
    need_keys: bool = True,
) -> list[AssistantConfig]:
    """Those that are named, or else those with a key, with the user's models and rates."""
    named, models, rates = words_in(names), models or {}, rates or {}
    for name in (*named, *models, *rates):
        if name not in ASSISTANTS:
            raise InputError(f"no assistant {name!r}; choose from {listed(ASSISTANTS, last='or')}")
    if not all(0 < rate < inf for rate in rates.values()):
        raise InputError("a rate is a number of requests a minute, above 0")
    wanted = [each for each in ASSISTANTS.values() if each.name in named or not named]
    keyless = [each.key_variable for each in wanted if not each.api_key]
    if not named and len(keyless) < len(wanted):
        wanted = [each for each in wanted if each.api_key]
    elif keyless and need_keys:
        variables = listed(keyless, last="and" if named else "or")
        raise InputError(f"no API key; set {variables} in the environment")
    return [
        each._replace(
            model=models.get(each.name, each.model),
            per_minute=rates.get(each.name, each.per_minute),
        )
        for each in wanted
    ]


def plan_run(
    folder: str | os.PathLike[str],
    questions: Sequence[AskedQuestion],
    assistants: Sequence[AssistantConfig],
    *,
    repeats: int = REPEATS,
    site: str | None = None,
    rivals: Sequence[str] = (),
    names: Sequence[str] = (),
    country: str | None = None,
    new: bool = False,
) -> RunPlan:
    """The rest of the folder's last run, if that asked the same, or else a new run."""
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"a question can be asked from 1 to {MOST_REPEATS} times")
    header = RunHeader(
        format=FORMAT.version,
        started=datetime.now(UTC),
        questions=tuple(questions),
        models={each.name: each.model for each in assistants},
        repeats=repeats,
        site=site,
        rivals=tuple(rivals),
        names=tuple(names),
        country=_country(country),
    )
    files = run_files(Path(folder))
    number, is_unfinished = max(files, default=0), False
    if files:
        size, last = files[number].stat().st_size, read_run(number, files[number])
        if last.header.made_up:
            raise InputError(f"{os.fspath(folder)!r} holds made-up answers; choose another folder")
        is_same = _asks_the_same(last.header, header)
        failures = {
            key: failure.cause
            for key in last.answer_keys()
            if (failure := last.progress[key].content.failure) and failure.cause not in _FINAL
            if key.assistant in header.models or not is_same
        }
        is_unfinished = "not_asked" in failures.values()
        is_open = is_unfinished or header.started - last.header.started < _DAY
        # A run that was finished days after its start stands for a day from then.
        times = [each.time for each in last.progress.values() if each.time]
        is_fresh = bool(times) and header.started - max(times) < _DAY < max(times) - min(times)
        if is_same and not new and (is_open or is_fresh):
            by_text = {each.text: each for each in header.questions}
            last.header = replace(
                last.header,
                questions=tuple(by_text[each.text] for each in last.header.questions),
                site=site,
                rivals=header.rivals,
                names=header.names,
            )
            return RunPlan(last, list(assistants), list(failures) if is_open else [], size)
    stored = StoredRun(run_path(folder, number + 1), number + 1, header)
    return RunPlan(
        stored, list(assistants), list(stored.answer_keys()), None, is_unfinished and not new
    )


def _asks_the_same(old: RunHeader, new: RunHeader) -> bool:
    """Whether the new run is the old one or a part of it. The site is in no request."""
    return (
        {each.text for each in old.questions} == {each.text for each in new.questions}
        and new.models.items() <= old.models.items()
        and (old.repeats, old.country) == (new.repeats, new.country)
    )


def _country(code: str | None) -> str | None:
    if code is None:
        return None
    if not re.fullmatch(r"[A-Za-z]{2}", code.strip()):
        raise InputError(f"{code!r} is no country code; give two letters, such as US or DE")
    code = code.strip().upper()
    return "GB" if code == "UK" else code
