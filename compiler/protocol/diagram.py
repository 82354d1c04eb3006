"""The study-design diagram: where each period's ends stand, and the whole of it as text."""

from itertools import groupby

from .windows import Band, Edge

WIDTH = 45  # of the time axis, in characters
_LONGEST_LABEL = 34
_MARKS = {"closed": "●", "open": "○"}
CAPTION = (
    "A filled circle is an end that is included, and an empty one an end that is not. An arrow has no limit. An end "
    "that “varies” is at no fixed distance from the index: a calendar date, say, or the patient's own event. Times "
    "are in order, and not to scale. The table gives each period exactly."
)


class Diagram:
    def __init__(self, bands: list[Band]) -> None:
        self.groups = {group: list(own) for group, own in groupby(bands, lambda band: band.group)}
        places = sorted({0, *(edge.place for band in bands for edge in (band.period.start, band.period.end))})
        self._shares = {place: rank / max(len(places) - 1, 1) for rank, place in enumerate(places)}

    def share(self, place: float) -> float:
        """How far along the axis a time is, from 0 to 1."""
        return self._shares[place]

    @staticmethod
    def label(band: Band) -> str:
        """As many names as fit on a line."""
        names, shown = [" ".join(name.split()) for name in band.names], 1
        while shown < len(names) and len(", ".join(names[: shown + 1])) <= _LONGEST_LABEL - 10:
            shown += 1
        more = f" +{len(names) - shown:,} more" if shown < len(names) else ""
        text, room = ", ".join(names[:shown]), _LONGEST_LABEL - len(more)
        return (text if len(text) <= room else f"{text[: room - 1]}…") + more

    def axis(self) -> str:
        return f"{' ' * min(max(self._column(0) - 2, 0), WIDTH - 5)}index"

    def bar(self, band: Band) -> str:
        start, end = band.period.start, band.period.end
        first, last = self._column(start.place), self._column(end.place)
        cells = ["─" if first < column < last else " " for column in range(WIDTH)]
        cells[index] = "│" if cells[index := self._column(0)] == " " else "┼"
        cells[first], cells[last] = _MARKS.get(start.mark, "◄"), _MARKS.get(end.mark, "►")
        return "".join(cells)

    @staticmethod
    def extent(band: Band) -> str:
        return " to ".join(dict.fromkeys(map(_short, (band.period.start, band.period.end))))

    def lines(self) -> list[str]:
        lines = [f"{'':{_LONGEST_LABEL + 6}}{self.axis()}"]
        for group, bands in self.groups.items():
            lines.append(group)
            lines += [f" {b.key:4}{self.label(b):{_LONGEST_LABEL}} {self.bar(b)} {self.extent(b)}" for b in bands]
        return lines

    def _column(self, place: float) -> int:
        """Only the index stands in its column, however crowded the axis."""
        column, index = (round(self.share(p) * (WIDTH - 1)) for p in (place, 0))
        if place and column == index:
            return min(max(index + (1 if place > 0 else -1), 0), WIDTH - 1)
        return column


def _short(edge: Edge) -> str:
    return "any time" if edge.mark == "endless" else edge.label or "index"
