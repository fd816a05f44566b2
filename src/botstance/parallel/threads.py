"""Calls made one at a time on a second thread, for work that lets go of the interpreter."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

_Item = TypeVar("_Item")
# Waits for the call before, raising its error, and starts a function on some arguments.
Behind = Callable[..., None]


@contextmanager
def behind() -> Iterator[Behind]:
    """The last call has ended when the block does."""
    last: list[Future[Any]] = []

    def finish() -> None:
        if last:
            last.pop().result()

    def start(function: Callable[..., Any], *arguments: Any) -> None:
        finish()
        last.append(thread.submit(function, *arguments))

    with ThreadPoolExecutor(1) as thread:
        yield start
        finish()


@contextmanager
def ahead(items: Iterator[_Item]) -> Iterator[Iterator[_Item]]:
    """The items, each made while the one before it is used. None may be None."""

    def made() -> Iterator[_Item]:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item

    with ThreadPoolExecutor(1) as thread:
        yield made()
