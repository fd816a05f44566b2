"""A quotation keeps what its answer said of the site, and borrows nothing said of another."""

import pytest

from botstance.ask.compared_sites import Sites
from botstance.ask.mentions import MentionFinder
from botstance.ask.records import Answer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One. Two. Larder is old. Avoid it. Five.", ["Two. Larder is old. Avoid it."]),
        ("Well. Avoid:\n\n* Junko\n* Larder\n\nBest:\n\n* Crumb", ["Avoid: / Larder"]),
        (
            "## Picks\n1. Crumb\n   - Good\n2. **Larder**\n   - Outdated\n3. Oven",
            ["Picks / 2. Larder / Outdated"],
        ),
        ("- Worst\n  - Junko\n  - Larder\n- Best", ["Worst / Larder"]),
        (
            "| Site | Verdict |\n|---|---|\n| A & Co. | Great |\n| Larder | Old. Avoid. No. |",
            ["Site | Verdict / Larder | Old. Avoid. No."],
        ),
        ("Crumb is best.\n\n**Larder**\n\nAvoid it.", ["Larder / Avoid it."]),
        ("**To avoid**\n\nLarder is one.\n\nCrumb is best.", ["To avoid / Larder is one."]),
        ("Larder is one.\nSo is larder.example.", ["Larder is one.", "So is larder.example."]),
    ],
)
def test_the_words_around_a_name(text, expected):
    answer = Answer(question="?", assistant="chatgpt", model="m", text=text)
    reading = MentionFinder(Sites("larder.example", names="Larder")).read(answer)
    assert reading.passages("larder.example") == expected
