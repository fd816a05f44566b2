"""The report's tables. To add a section, write a function of `Questions` and list it here."""

from botstance.census.tables import files, signals, token_combinations, tokens
from botstance.census.tables.model import Questions, ReportTopic

_TOPICS = (
    tokens.access,
    files.funnel,
    token_combinations.choices,
    tokens.groups,
    files.names,
    files.declarations,
    signals.signals,
    files.lint,
)


def topics(questions: Questions) -> list[ReportTopic]:
    return [topic for make in _TOPICS if (topic := make(questions)).queries]
