"""How a campaign's new edges, those that its seeds lack, grow with time."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median

from truzz_bench.harness_fuzzers import Find

MINUTE = 60
STEPS_A_DOUBLING = 4  # of the time

Curve = Mapping[float, float]  # new edges by seconds, in order


def moments(seconds: int) -> list[float]:
    """From about a second to the end, and one of them is the first minute's end if it comes."""
    first, last = (math.ceil(STEPS_A_DOUBLING * math.log2(end / MINUTE)) for end in (1, seconds))
    times = (MINUTE * 2 ** (step / STEPS_A_DOUBLING) for step in range(first, last))
    return [*(round(time, 2) for time in times), seconds]


def curve_of(
    finds: Sequence[Find], seconds: int, known: set[str], judge: Callable[[list[Path]], set[str]]
) -> Curve:
    """A fuzzer takes a moment to stop, and what it finds then counts for its end."""
    edges, curve, since = {*known}, {}, -math.inf
    for moment in moments(seconds):
        if inputs := [path for when, path in finds if since < min(when, seconds) <= moment]:
            edges |= judge(inputs)
        curve[moment], since = float(len(edges) - len(known)), moment
    return curve


def median_curve(curves: Sequence[Curve]) -> Curve:
    return {moment: median(curve[moment] for curve in curves) for moment in curves[0]}


def time_to_reach(curve: Curve, edges: float) -> float | None:
    return next((moment for moment, reached in curve.items() if reached >= edges), None)
