"""Statistics of small samples. Importing this needs the package group `statistics`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy
from scipy import stats

MOST_EXACT_VALUES = 40  # on both sides together; beyond that the normal curve is close
MOST_ASSIGNMENTS = 200_000  # that are gone through one by one, which covers 10 trials a side
CONFIDENCE = 0.95

Sample = Sequence[float]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def quantile(sample: Sample, share: float) -> float:
    """Interpolates between neighbours: 0 gives the least, and 1 the greatest."""
    return float(numpy.quantile(sample, share))


def median(sample: Sample) -> float:
    return quantile(sample, 0.5)


def geometric_mean(sample: Sample) -> float:
    return float(stats.gmean(sample))


def a12(x: Sample, y: Sample) -> float:
    """Vargha and Delaney's chance that a draw from x beats one from y, with a tie as a half."""
    return 0.5 + _excess_wins(x, y) / (len(x) * len(y))


def mann_whitney(x: Sample, y: Sample) -> float:
    """The two-sided p of the U test: exact for small samples, by the normal curve for others."""
    count = len(x) + len(y)
    if len({*x, *y}) == count and count <= MOST_EXACT_VALUES:
        return float(stats.mannwhitneyu(x, y, method="exact").pvalue)
    if math.comb(count, len(x)) <= MOST_ASSIGNMENTS:
        return _p_by_enumeration(x, y)
    return float(stats.mannwhitneyu(x, y, method="asymptotic").pvalue)


def van_elteren(strata: Iterable[tuple[Sample, Sample]]) -> float:
    """The two-sided p of the U test over several programs, with ranks taken within each.

    SciPy lacks this test. It weighs each stratum's U by 1 / (its size + 1).
    """
    total = variance = 0.0
    for x, y in strata:
        scale = len(x) + len(y) + 1
        total += _excess_wins(x, y) / scale
        variance += stats.tiecorrect(stats.rankdata([*x, *y])) * len(x) * len(y) / (12 * scale)
    return float(2 * stats.norm.sf(abs(total) / math.sqrt(variance))) if variance else 1.0


def mean_ratio(ratios: Sample) -> Estimate:
    """The geometric mean of two or more ratios, with Student's interval for their logarithms."""
    logarithms = numpy.log(ratios)
    centre = logarithms.mean()
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(ratios) - 1) * stats.sem(logarithms)
    return Estimate(math.exp(centre), math.exp(centre - margin), math.exp(centre + margin))


def _centred_ranks(x: Sample, y: Sample) -> list[float]:
    middle = (len(x) + len(y) + 1) / 2
    return [rank - middle for rank in stats.rankdata([*x, *y])]


def _excess_wins(x: Sample, y: Sample) -> float:
    """Mann and Whitney's U for x, less its mean."""
    return float(sum(_centred_ranks(x, y)[: len(x)]))


def _p_by_enumeration(x: Sample, y: Sample) -> float:
    """SciPy's exact U test assumes that there are no ties, and counts of edges do tie."""
    ranks = _centred_ranks(x, y)
    if min(len(x), len(y)) == 1:  # permutation_test wants two values a side
        lone = ranks[0] if len(x) == 1 else ranks[-1]
        return sum(abs(rank) >= abs(lone) for rank in ranks) / len(ranks)
    result = stats.permutation_test(
        (ranks[: len(x)], ranks[len(x) :]),
        lambda first, _, axis: abs(first.sum(axis)),
        vectorized=True,
        n_resamples=math.inf,
        alternative="greater",
    )
    return float(result.pvalue)
