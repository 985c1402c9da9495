"""How one fuzzer's trials stand to another's, on one program and over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from truzz_bench import stats
from truzz_bench.matrix.data import Data
from truzz_bench.matrix.design import ALL_PROGRAMS, Pair

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Comparison:
    pair: Pair
    program: str
    gain: float  # in percent for new edges, and in points for valid inputs
    executions_ratio: float
    a12: float
    p: float
    medians: tuple[float, float] | None = None  # on one program only

    @property
    def verdict(self) -> str:
        if self.p >= SIGNIFICANCE:
            return "not shown"
        return "higher" if self.a12 > 0.5 else "lower"


def programs_of(data: Data, pair: Pair) -> list[str]:
    """Those on which both fuzzers have trials."""
    return [program for program in data.programs if {*pair} <= {*data.fuzzers_on(program)}]


def _samples(data: Data, pair: Pair, program: str) -> tuple[list[float], list[float]]:
    return data.measures[program, pair.fuzzer], data.measures[program, pair.baseline]


def on_program(data: Data, pair: Pair, program: str) -> Comparison:
    x, y = _samples(data, pair, program)
    ours, theirs = stats.median(x), stats.median(y)
    if data.matrix.measure == "valid":
        gain = ours - theirs
    else:  # no new edges count as one, so that there is a ratio
        gain = 100 * (max(ours, 1) / max(theirs, 1) - 1)
    our_runs, their_runs = (stats.median(data.executions[program, name]) for name in pair)
    a12, p = stats.a12(x, y), stats.mann_whitney(x, y)
    return Comparison(pair, program, gain, our_runs / their_runs, a12, p, (ours, theirs))


def pool(data: Data, name: Pair, parts: Sequence[Comparison]) -> Comparison:
    if data.matrix.measure == "valid":
        gain = fmean(part.gain for part in parts)
    else:
        gain = 100 * (stats.geometric_mean([1 + part.gain / 100 for part in parts]) - 1)
    return Comparison(
        name,
        ALL_PROGRAMS,
        gain,
        stats.geometric_mean([part.executions_ratio for part in parts]),
        fmean(part.a12 for part in parts),
        stats.van_elteren(_samples(data, part.pair, part.program) for part in parts),
    )


def by_program(data: Data) -> list[Comparison]:
    pairs = data.matrix.pairs
    return [
        on_program(data, pair, program) for pair in pairs for program in programs_of(data, pair)
    ]


def over_all_programs(data: Data, singles: Sequence[Comparison]) -> list[Comparison]:
    groups = {pair: [pair] for pair in data.matrix.pairs} | {**data.matrix.pooled}
    return [
        pool(data, name, parts)
        for name, pairs in groups.items()
        if (parts := [single for single in singles if single.pair in pairs])
    ]


def against_the_best(data: Data, singles: Sequence[Comparison]) -> list[Comparison]:
    """On each program, the comparison whose baseline has the highest median."""
    return [
        min(rivals, key=lambda rival: rival.gain)
        for program in data.programs
        if (rivals := [single for single in singles if single.program == program])
    ]
