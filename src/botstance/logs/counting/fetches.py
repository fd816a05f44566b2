"""What a verified crawler got at each URL."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

from botstance.logs.hit import is_denial, is_served

# Of each kind of answer.
MOST_URLS: Final = 300_000
_LONGEST_URL: Final = 2_000


@mypyc_attr(serializable=True)
class Fetches:
    """What a verified crawler got at each URL. No order changes it, while it `is_whole`."""

    def __init__(self) -> None:
        # The last time, by target.
        self.served: dict[str, int] = {}
        # The last time and how often.
        self.denied: dict[str, tuple[int, int]] = {}
        # The same for the server's errors.
        self.failed: dict[str, tuple[int, int]] = {}
        self.is_whole = True

    def add(self, target: str, status: i64, time: i64) -> None:
        if is_served(status):
            self._serve(target[:_LONGEST_URL], int(time))
        elif is_denial(status) or status >= 500:
            kind = self.failed if status >= 500 else self.denied
            self._count(kind, target[:_LONGEST_URL], int(time), 1)

    def merge(self, other: "Fetches") -> None:
        for target, time in other.served.items():
            self._serve(target, time)
        for own, more in ((self.denied, other.denied), (self.failed, other.failed)):
            for target, (time, count) in more.items():
                self._count(own, target, time, count)
        self.is_whole = self.is_whole and other.is_whole

    def _serve(self, target: str, time: int) -> None:
        if len(self.served) < MOST_URLS or target in self.served:
            self.served[target] = max(time, self.served.get(target, time))
        else:
            self.is_whole = False

    def _count(self, kind: dict[str, tuple[int, int]], target: str, time: int, count: int) -> None:
        if len(kind) < MOST_URLS or target in kind:
            last, before = kind.get(target, (time, 0))
            kind[target] = max(time, last), before + count
        else:
            self.is_whole = False
