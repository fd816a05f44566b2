"""A datatrove step that removes the documents whose sites refuse a use or a crawler."""

import os
from collections.abc import Sequence
from typing import Any

from datatrove.data import Document
from datatrove.pipeline.filters.base_filter import BaseFilter
from datatrove.pipeline.writers.disk_base import DiskWriter

from botstance.errors import InputError
from botstance.filtering.row_judge import FilterOptions, Names, RowJudge
from botstance.filtering.url_filter import Date
from botstance.inputs.datasets.dates import as_dates
from botstance.inputs.datasets.rows import Rows, header_columns, url_cells
from botstance.registry import Registry, load_registry

# If so many documents all lack a key, it is misspelt.
_TELLING_BATCH = 20


class RobotsFilter(BaseFilter):  # type: ignore[misc]
    """Forwards the documents that `filter` would keep, and with `keep_unknown` the unknown too.

    `url_key` (one, or several that may each refuse), `date_key` and `headers_key` name a
    document's metadata. Headers are otherwise found by name. `batch_size` documents are held at
    once, and the other arguments are those of `UrlFilter`.

    A removed document goes to `exclusion_writer`, with its code as `filter_reason`. Its metadata
    gains `botstance_verdict`, `botstance_reason`, `botstance_code`, `botstance_captured_at` and
    `botstance_digest`, as every document's does with `evidence` or `keep_unknown`. The statistics
    count verdicts and codes, as in `verdict_keep`, `dropped_disallowed` and `forwarded_allowed`.
    """

    name = "botstance"

    def __init__(
        self,
        census: str | os.PathLike[str],
        *,
        use: Names = None,
        agent: Names = None,
        registry: Registry | None = None,
        url_key: str | Sequence[str] = "url",
        date_key: str | None = None,
        headers_key: str | None = None,
        date: Date | None = None,
        also_now: bool = False,
        max_age: int | None = None,
        keep_unknown: bool = False,
        evidence: bool = False,
        share_www: bool = False,
        exclusion_writer: DiskWriter | None = None,
        batch_size: int = 2_000,
    ) -> None:
        super().__init__(exclusion_writer, batch_size)
        # datatrove records a step's attributes in executor.json.
        self.options = FilterOptions.given(
            use,
            agent,
            date,
            date_column=date_key,
            also_now=also_now,
            max_age=max_age,
            evidence=True,
            share_www=share_www,
        )
        self._judge = RowJudge(census, self.options, registry or load_registry())
        self.census, self.questions = os.fspath(census), self._judge.questions
        self.url_keys = [url_key] if isinstance(url_key, str) else list(url_key)
        self.date_key, self.headers_key = date_key, headers_key
        self.keep_unknown, self.evidence = keep_unknown, evidence
        self._seen_keys: set[str] = set()

    def filter(self, doc: Document) -> bool | tuple[bool, str]:
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch: list[Document]) -> list[bool | tuple[bool, str]]:
        added = self._judge.added_columns([self._rows(batch)], self.url_keys).to_pydict()
        keys = [f"botstance_{name}" for name in added]
        results: list[bool | tuple[bool, str]] = []
        for doc, *mark in zip(batch, *added.values(), strict=True):
            verdict, _, code, *_ = mark
            is_kept = verdict == "keep" or (verdict == "unknown" and self.keep_unknown)
            if self.evidence or self.keep_unknown or not is_kept:
                # Never None: ParquetWriter takes a column's type from the first document.
                doc.metadata.update(zip(keys, (each or "" for each in mark), strict=True))
            self.stat_update(f"verdict_{verdict}")
            if is_kept:
                self.stat_update(f"forwarded_{code}")
            results.append(is_kept or (False, code))
        return results

    def _rows(self, batch: list[Document]) -> Rows:
        urls, *more = (url_cells(self._values(batch, key)) for key in self.url_keys)
        dates = None if self.date_key is None else as_dates(self._values(batch, self.date_key))
        names = dict.fromkeys(str(key) for doc in batch for key in doc.metadata)
        headers = [(x, [doc.metadata.get(x) for doc in batch]) for x in header_columns(names)]
        if self.headers_key:
            headers = [(self.headers_key, self._values(batch, self.headers_key))]
        return Rows([], urls, dates=dates, more_urls=more, headers=headers)

    def _values(self, batch: list[Document], key: str) -> list[Any]:
        if key in self._seen_keys or any(key in doc.metadata for doc in batch):
            self._seen_keys.add(key)
        elif len(batch) >= _TELLING_BATCH:
            found = ", ".join(map(repr, batch[0].metadata)) or "nothing"
            raise InputError(f"no document has {key!r} in its metadata; the first has {found}")
        return [doc.metadata.get(key) for doc in batch]
