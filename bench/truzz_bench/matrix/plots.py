"""Plots of trials. The same data gives the same files."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from truzz_bench import stats
from truzz_bench.growth import Curve
from truzz_bench.matrix.data import Data
from truzz_bench.matrix.design import host_of

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
COLUMNS = 3
PANEL_INCHES = (3.2, 2.4)
INCHES_A_FUZZER = 0.2  # in a plot of spread
STYLE = {
    "svg.fonttype": "none",  # text stays text, which is far smaller than outlines
    "svg.hashsalt": "truzz-pt",  # or the elements' ids are random
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def _panels(path: Path, count: int, height: float) -> Iterator[list[Axes]]:
    columns, rows = min(count, COLUMNS), math.ceil(count / COLUMNS)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(columns * PANEL_INCHES[0], rows * height), layout="tight")
        yield [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _curves_together(fuzzers: Sequence[str]) -> list[list[str]]:
    """Where hosts come in variants, each host has a panel to itself."""
    hosts = dict.fromkeys(host_of(fuzzer) for fuzzer in fuzzers)
    if len(hosts) == len(fuzzers):
        return [[*fuzzers]]
    return [[fuzzer for fuzzer in fuzzers if host_of(fuzzer) == host] for host in hosts]


def plot_coverage(data: Data, path: Path) -> None:
    """Medians over time, in bands from the worst trial to the best."""
    contents = [
        (program, fuzzers)
        for program in data.programs
        for fuzzers in _curves_together(data.fuzzers_on(program))
    ]
    with _panels(path, len(contents), PANEL_INCHES[1]) as panels:
        for axes, (program, fuzzers) in zip(panels, contents, strict=True):
            for fuzzer, colour in zip(fuzzers, COLOURS, strict=False):
                moments, medians, least, most = zip(*data.curves[program, fuzzer], strict=True)
                axes.fill_between(moments, least, most, color=colour, alpha=0.2, linewidth=0)
                axes.plot(moments, medians, color=colour, label=fuzzer)
            axes.set(title=program, xlabel=data.limit.unit, ylabel="edges", xmargin=0)
            axes.set_ylim(bottom=0)
            axes.legend(loc="lower right", ncols=2, fontsize="small", borderaxespad=0)


def plot_growth(targets: Mapping[str, Mapping[str, Curve]], path: Path) -> None:
    """A panel for each target, with a curve for each fuzzer."""
    with _panels(path, len(targets), PANEL_INCHES[1]) as panels:
        for axes, (target, curves) in zip(panels, targets.items(), strict=True):
            for (fuzzer, curve), colour in zip(curves.items(), COLOURS, strict=False):
                axes.plot([*curve], [*curve.values()], color=colour, label=fuzzer)
            axes.set(title=target, xlabel="seconds", ylabel="new edges", xscale="log", xmargin=0)
            axes.set_ylim(bottom=0)
            axes.legend(loc="upper left", fontsize="small", borderaxespad=0)


def plot_spread(data: Data, path: Path) -> None:
    """A dot for each trial, and a bar at the median."""
    most_fuzzers = max(len(data.fuzzers_on(program)) for program in data.programs)
    height = max(PANEL_INCHES[1], most_fuzzers * INCHES_A_FUZZER)
    with _panels(path, len(data.programs), height) as panels:
        for axes, program in zip(panels, data.programs, strict=True):
            fuzzers = data.fuzzers_on(program)
            for row, fuzzer in enumerate(fuzzers):
                sample = data.measures[program, fuzzer]
                axes.plot(sample, [row] * len(sample), ".", color=COLOURS[1], alpha=0.6)
                axes.plot(stats.median(sample), row, "|", color="black", markersize=10)
            axes.set_yticks(range(len(fuzzers)), fuzzers)
            axes.set(title=program, xlabel=data.measure_name, ylim=(len(fuzzers) - 0.5, -0.5))
