"""A report as sections of prose, tables and charts. Each format has one renderer for it.

Every string is plain text, which the renderers escape. In prose, `backticks` mark code; in a table
they are characters like any other.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Literal, NamedTuple

from msgspec import Struct

from botstance.render.brand import Brand
from botstance.render.cells import Cell, Estimate, Figure, Percent, Share, cell_text


class Prose(Struct, frozen=True):
    text: str
    style: Literal["plain", "lead", "note"] = "plain"
    # A word or two before it, such as `Fix`.
    label: str = ""


class Items(Struct, frozen=True):
    items: Sequence[str]
    label: str = ""


class Facts(Struct, frozen=True):
    """A list of labels, each with its text."""

    facts: Sequence[tuple[str, str]]


class Quote(Struct, frozen=True):
    """Words exactly as a site has them, and where it has them."""

    text: str
    source: str


class Step(Struct, frozen=True):
    """A thing to do. `card` is the id of the card that explains it."""

    text: str
    detail: str
    card: str


class Steps(Struct, frozen=True):
    steps: Sequence[Step]


Mood = Literal["plain", "good", "warning", "alarm"]


class Gauge(Struct, frozen=True):
    """A score out of 100, or None where there is none. `mark` stands in its ring."""

    title: str
    score: int | None
    mark: str
    detail: str
    tone: Mood


class Scorecard(Struct, frozen=True):
    whole: Gauge
    parts: Sequence[Gauge]


class Slice(NamedTuple):
    """A part of a meter. A page draws it by its `kind`, and plain text with its `mark`."""

    kind: str
    name: str
    mark: str
    share: float


class Meter(Struct, frozen=True):
    """A bar whose slices fill it. Every meter of a chart has the same ones, some of them empty."""

    label: str
    value: str
    bounds: str
    slices: Sequence[Slice]

    @property
    def drawn(self) -> list[Slice]:
        return [each for each in self.slices if each.share > 0]

    @property
    def words(self) -> str:
        return ", ".join(f"{each.name}: {Percent(each.share)}" for each in self.drawn)

    def marks(self, room: int = 20) -> str:
        """The bar in characters, of which the thinnest slice still gets one."""
        widths = [max(1, round(room * each.share)) for each in self.drawn]
        widths[widths.index(max(widths))] += room - sum(widths)
        return "".join(each.mark * width for each, width in zip(self.drawn, widths, strict=True))


class Meters(Struct, frozen=True):
    """Meters under the titles of their columns."""

    title: str
    columns: dict[str, list[Meter]]
    note: str = ""

    @property
    def key(self) -> list[Slice]:
        """One of each kind of slice that is drawn."""
        meters = (meter.slices for column in self.columns.values() for meter in column)
        return [x[0] for x in zip(*meters, strict=True) if any(each.share > 0 for each in x)]


class Heading(Struct, frozen=True):
    """Opens a part of a section. `badge` is a word such as a severity."""

    text: str
    badge: str = ""


class Code(Struct, frozen=True):
    """Text to copy as it stands."""

    caption: str
    language: str
    text: str
    # With a name, a page also offers it as a file.
    file_name: str = ""

    def lines(self) -> list[str]:
        return (
            self.text.replace("\r\n", "\n")
            .replace("\r", "\n")
            .rstrip("\n")
            .expandtabs(4)
            .split("\n")
        )


class Table(Struct, frozen=True):
    """The first cell of a row names it."""

    id: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    # Whether the id stands beside the title, for readers who cite it.
    shows_id: bool = True
    # Whether plain text may break long titles into lines, to fit the screen.
    wraps_header: bool = False

    def numeric(self) -> list[bool]:
        """Whether each column holds numbers, which align right."""
        return [
            any(isinstance(row[index], int | float | Figure) for row in self.rows)
            for index in range(len(self.header))
        ]


class Tile(Struct, frozen=True):
    """One answer. Its value is None where it was not checked, and `detail` then says why."""

    label: str
    value: int | Share | None
    detail: str
    tone: Mood = "plain"

    @property
    def headline(self) -> str:
        if self.value is None:
            return "unknown"
        return cell_text(self.value)


class Tiles(Struct, frozen=True):
    """The answers that open a report."""

    id: str
    tiles: Sequence[Tile]

    def as_table(self) -> Table:
        rows: list[list[Cell]] = [
            [tile.label, tile.headline if tile.value is None else tile.value, tile.detail]
            for tile in self.tiles
        ]
        return Table(self.id, "", ["", "Answer", "Detail"], rows)


class Bar(Struct, frozen=True):
    """One value for each series, stacked. The whole track stands for `of`."""

    label: str
    values: Sequence[int]
    of: int


class BarChart(Struct, frozen=True):
    """Up to six series. Formats that cannot draw show it as a table."""

    id: str
    title: str
    series: Sequence[str]
    bars: Sequence[Bar]
    note: str = ""
    # The series that is drawn in the alarming colour. Those after it are grey, not to rival it.
    alarming: str = ""
    # Whether the bars are shares of sites, each drawn with the interval of its whole length.
    intervals: bool = False

    def as_table(self) -> Table:
        kind = Estimate if self.intervals else Figure
        rows: list[list[Cell]] = [
            [bar.label, *(kind(value, bar.of) for value in bar.values)] for bar in self.bars
        ]
        return Table(self.id, self.title, ["", *self.series], rows, self.note)


class TrendChart(Struct, frozen=True):
    """A line for each series, with a count for each date."""

    id: str
    title: str
    dates: Sequence[date]
    series: dict[str, Sequence[int]]
    note: str = ""

    def as_table(self) -> Table:
        rows: list[list[Cell]] = [
            [day.isoformat(), *(points[index] for points in self.series.values())]
            for index, day in enumerate(self.dates)
        ]
        return Table(self.id, self.title, ["Date", *self.series], rows, self.note)


class Drawing(Struct, frozen=True):
    """An SVG file, which a page shows and offers to save. The other formats leave it out."""

    file_name: str
    description: str
    svg: str


class Fold(Struct, frozen=True):
    """Detail that opens on a click. Paper has it open if it `prints`, and else leaves it out."""

    title: str
    blocks: Sequence["Undrawn"]
    prints: bool = True


class Card(Struct, frozen=True):
    """One subject, such as a problem. `reference` is an id by which to look it up."""

    id: str
    title: str
    tag: str
    tone: Mood
    blocks: Sequence["Undrawn"]
    reference: str = ""


Undrawn = (
    Prose
    | Items
    | Heading
    | Code
    | Table
    | Tiles
    | Facts
    | Quote
    | Steps
    | Scorecard
    | Meters
    | Fold
    | Card
)
Block = Undrawn | BarChart | TrendChart | Drawing


class Section(Struct, frozen=True):
    """A titled run of blocks. One with no title opens the document."""

    id: str
    title: str
    blocks: Sequence[Block]
    # On a page, the words on which to click to see the blocks. Without them, it shows them.
    fold: str = ""

    def undrawn(self) -> Iterator[Undrawn]:
        for block in self.blocks:
            if not isinstance(block, Drawing):
                yield block.as_table() if isinstance(block, BarChart | TrendChart) else block


class Document(Struct, frozen=True):
    title: str
    subtitle: str
    sections: Sequence[Section]
    # The page's <title>, after which a browser names the PDF. Without it, the title serves.
    name: str = ""
    brand: Brand | None = None
    # What kind of report it is, above the title. With it, untitled sections are a printed cover.
    kind: str = ""
    # What plain text shows in place of the sections, if it is to be short.
    brief: Sequence[Section] = ()
