"""The statistics against values that are published or can be worked out by hand."""

import itertools
import math
import random
import unittest

from truzz_bench import stats


def normal_p(value, variance):
    return math.erfc(abs(value) / math.sqrt(2 * variance))


def p_by_counting(x, y):
    def distance(first, second):
        return abs(sum((a > b) - (a < b) for a in first for b in second))

    values = x + y
    distances = [
        distance([values[i] for i in drawn], [v for i, v in enumerate(values) if i not in drawn])
        for drawn in itertools.combinations(range(len(values)), len(x))
    ]
    return sum(other >= distance(x, y) for other in distances) / len(distances)


class Summaries(unittest.TestCase):
    def test_quantiles_interpolate(self):
        quantiles = [stats.quantile([4, 1, 3, 2], quarter / 4) for quarter in range(5)]
        self.assertEqual(quantiles, [1, 1.75, 2.5, 3.25, 4])

    def test_geometric_mean(self):
        self.assertAlmostEqual(stats.geometric_mean([1, 3, 9]), 3)

    def test_a12_counts_a_tie_as_a_half(self):
        self.assertEqual(stats.a12([10, 11], [8, 9]), 1)
        self.assertEqual(stats.a12([5, 5], [5, 5, 5]), 0.5)
        self.assertAlmostEqual(stats.a12([1, 2, 3], [2, 3, 4]), 2 / 9)

    def test_interval_of_a_ratio(self):
        # In powers of 2, the mean is 1 and its standard error 1 / sqrt(3). Student's t is 4.3027.
        ratio = stats.mean_ratio([1, 2, 4])
        self.assertAlmostEqual(ratio.value, 2)
        self.assertAlmostEqual(math.log2(ratio.low), 1 - 4.3027 / math.sqrt(3), places=4)
        self.assertAlmostEqual(math.log2(ratio.high), 1 + 4.3027 / math.sqrt(3), places=4)


class MannWhitney(unittest.TestCase):
    def test_samples_that_lie_apart(self):
        for size in 1, 3, 5, 20:
            p = stats.mann_whitney(range(size), range(size, 2 * size))
            self.assertAlmostEqual(p * math.comb(2 * size, size), 2)

    def test_hollander_and_wolfes_permeability_data(self):
        x = [0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46]
        y = [1.15, 0.88, 0.90, 0.74, 1.21]
        self.assertAlmostEqual(stats.mann_whitney(x, y) / 2, 0.1272, places=4)

    def test_ties_are_exact(self):
        self.assertAlmostEqual(stats.mann_whitney([1, 1, 1, 0], [1, 0, 0, 0]), 34 / 70)
        self.assertEqual(stats.mann_whitney([3, 3, 3], [3, 3]), 1)

    def test_against_a_count_of_every_assignment(self):
        chance = random.Random(1)
        for m, n in itertools.product(range(1, 6), repeat=2):
            x, y = chance.choices(range(6), k=m), chance.choices(range(4), k=n)
            self.assertAlmostEqual(stats.mann_whitney(x, y), p_by_counting(x, y), msg=(x, y))

    def test_large_samples_take_the_normal_curve(self):
        # U is 312.5 against a mean of 450. Each of 25 tied pairs takes 6 / (60 * 59) from 61.
        expected = normal_p(137.5 - 0.5, 900 / 12 * (61 - 150 / 3540))
        self.assertAlmostEqual(stats.mann_whitney(range(1, 31), range(6, 36)), expected)


class VanElteren(unittest.TestCase):
    def test_strata_add_up(self):
        # Two against two, apart: U is 2 from its mean, with a variance of 5/3.
        higher, lower = ([3, 4], [1, 2]), ([1, 2], [3, 4])
        self.assertAlmostEqual(stats.van_elteren([higher, higher]), normal_p(4, 10 / 3))
        self.assertEqual(stats.van_elteren([higher, lower]), 1)

    def test_nothing_but_ties(self):
        self.assertEqual(stats.van_elteren([([1, 1], [1, 1])]), 1)
