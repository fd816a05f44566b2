"""What a type checker infers for `UrlFilter`. mypy checks this file, and nothing runs it."""

from typing import assert_type

from botstance import EvidencedVerdicts, UrlFilter, Verdicts


def calls(urls: list[str], wants_evidence: bool, given: UrlFilter) -> None:
    assert_type(given(urls), Verdicts)
    verdicts, _ = UrlFilter("store", use="training")(urls)
    assert_type(verdicts, list[str])
    found = UrlFilter("store", agent=["GPTBot"], evidence=True)({"url": urls}, ["2023-09-30", 1])
    assert_type(found, EvidencedVerdicts)
    assert_type(found.digest, list[str | None])
    assert_type(UrlFilter("store", use="user", evidence=wants_evidence)(urls).reason, list[str])
    UrlFilter("store", max_age="90")  # type: ignore[call-overload]
