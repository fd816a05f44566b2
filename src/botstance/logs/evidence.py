"""The requests that a report cites."""

from datetime import UTC, datetime

from botstance.logs.hit import NO_TIME


def time_of(time: int) -> datetime | None:
    return None if time == NO_TIME else datetime.fromtimestamp(time, UTC)
