"""When the busiest bots of a log came, as a chart."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta

from botstance.logs.report import Bot
from botstance.render.document import (
    Bar,
    BarChart,
    Block,
    TrendChart,
)

_LONGEST_DAILY_SPAN = timedelta(days=366)


def timeline(bots: list[Bot], most: int) -> Iterator[Block]:
    hours = sorted({hour for bot in bots for hour in bot.timeline})
    if not hours:
        return
    shown = bots[:most]
    first, last = hours[0].date(), hours[-1].date()
    if first == last:
        hits = sum(sum(bot.timeline.values()) for bot in shown)
        bars = [
            Bar(f"{hour:%H:%M}", [bot.timeline.get(hour, 0) for bot in shown], hits)
            for hour in hours
        ]
        yield BarChart(
            "timeline", "The busiest bots by hour (UTC)", [bot.token for bot in shown], bars
        )
        return
    unit = "day" if last - first <= _LONGEST_DAILY_SPAN else "month"

    def start_of(day: date) -> date:
        return day if unit == "day" else day.replace(day=1)

    if unit == "day":
        starts = [first + timedelta(days=each) for each in range((last - first).days + 1)]
    else:
        # Only months with requests, since one wrong clock can add decades.
        starts = sorted({start_of(hour.date()) for hour in hours})
    counts = Counter[tuple[str, date]]()
    for bot in shown:
        for hour, hits in bot.timeline.items():
            counts[bot.token, start_of(hour.date())] += hits
    series = {bot.token: [counts[bot.token, start] for start in starts] for bot in shown}
    yield TrendChart("timeline", f"The busiest bots by {unit} (UTC)", starts, {**series})
