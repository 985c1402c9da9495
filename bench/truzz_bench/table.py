"""Markdown tables that are printed a row at a time, since a row may take minutes."""

from collections.abc import Sequence
from typing import TextIO

LEAST_WIDTH = 9  # characters; lines up most names and figures before they are known


class Table:
    """Columns of text, and then columns of figures."""

    def __init__(self, texts: Sequence[str], figures: Sequence[str], out: TextIO | None = None):
        self._out = out
        self._text_count = len(texts)
        self._widths = [max(len(title), LEAST_WIDTH) for title in (*texts, *figures)]
        self.row(*texts, *figures)
        ends = "-" * len(texts) + ":" * len(figures)
        self.row(*(end.rjust(width, "-") for end, width in zip(ends, self._widths, strict=True)))

    def row(self, *cells: str | int) -> None:
        """Cells that are missing at the end are left empty."""
        texts = [f"{cell:,}" if isinstance(cell, int) else cell for cell in cells]
        texts += [""] * (len(self._widths) - len(texts))
        padded = (
            text.ljust(width) if column < self._text_count else text.rjust(width)
            for column, (text, width) in enumerate(zip(texts, self._widths, strict=True))
        )
        print(f"| {' | '.join(padded)} |", file=self._out, flush=True)
