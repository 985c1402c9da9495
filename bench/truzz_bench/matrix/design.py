"""The matrices: which fuzzers are compared, on which programs, and for how long."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from truzz_bench.campaign import HOSTS
from truzz_bench.targets import BINUTILS, HELD_OUT, PAPER

AFL = "afl++"
ALL_PROGRAMS = "all"
TARGETS = PAPER | HELD_OUT

# Any other fuzzer is one of our hosts: with all of Truzz, or with one of these suffixes.
VARIANTS: dict[str, list[str]] = {
    "": [],
    "plain": ["--no-byte-analysis", "--no-seed-rank"],
    "bytes": ["--no-seed-rank"],
    "rank": ["--no-byte-analysis"],
}


class Pair(NamedTuple):
    fuzzer: str
    baseline: str


class Limit(NamedTuple):
    amount: int
    unit: str  # seconds or executions

    @property
    def is_time(self) -> bool:
        return self.unit == "seconds"

    def __str__(self) -> str:
        return f"{self.amount} {self.unit}"


class Trial(NamedTuple):
    program: str
    fuzzer: str
    number: int

    def __str__(self) -> str:
        return f"{self.program}.{self.fuzzer}.{self.number}"


@dataclass(frozen=True)
class Matrix:
    name: str
    programs: list[str]
    pairs: list[Pair]
    trials: int
    limit: Limit
    measure: Literal["edges", "valid"] = "edges"  # new edges, or the share of valid inputs
    # Comparisons that are also reported as one, under the key's names.
    pooled: Mapping[Pair, list[Pair]] = field(default_factory=dict)
    # The gains in the Truzz paper (Zhang et al., ICSE 2022), by fuzzer and program.
    paper: Mapping[tuple[str, str], float] = field(default_factory=dict)

    @property
    def fuzzers(self) -> list[str]:
        return list(dict.fromkeys(name for pair in self.pairs for name in reversed(pair)))


def host_of(fuzzer: str) -> str:
    return fuzzer.partition("-")[0]


def options_of(fuzzer: str, cmplog: str = "CMPLOG") -> list[str]:
    if fuzzer == AFL:
        return ["-c", cmplog]
    host, _, variant = fuzzer.partition("-")
    return ["--host", host, *VARIANTS[variant]]


def _against_plain(*suffixes: str) -> list[Pair]:
    return [Pair(host + suffix, f"{host}-plain") for host in HOSTS for suffix in suffixes]


# In percent of the plain host's new edges.
_PAPER_EDGES = {
    ("afl", "nm"): 30.84,
    ("afl", "objdump"): 30.33,
    ("afl", "readelf"): 82.97,
    ("afl", "size"): 21.69,
    ("afl", "strip"): 42.48,
    ("afl", "djpeg"): 48.21,
    ("afl", "tiff2bw"): 0.70,
    ("afl", "tiffsplit"): 1.48,
    ("afl-bytes", ALL_PROGRAMS): 0.58,
    ("aflfast-bytes", ALL_PROGRAMS): -0.39,
    ("mopt-bytes", ALL_PROGRAMS): -1.20,
    ("fuzzfactory-bytes", ALL_PROGRAMS): -1.84,
    ("neuzz-bytes", ALL_PROGRAMS): 14.84,
    ("greyone-bytes", ALL_PROGRAMS): 17.43,
    ("afl-rank", ALL_PROGRAMS): 30.83,
    ("aflfast-rank", ALL_PROGRAMS): 16.90,
    ("mopt-rank", ALL_PROGRAMS): 27.31,
    ("fuzzfactory-rank", ALL_PROGRAMS): 33.42,
    ("neuzz-rank", ALL_PROGRAMS): 11.51,
    ("greyone-rank", ALL_PROGRAMS): 52.16,
    ("Truzz", ALL_PROGRAMS): 24.75,
}

# In points of the share of valid inputs.
_PAPER_VALID = {
    ("neuzz-bytes", "nm"): 32.56,
    ("neuzz-bytes", "objdump"): 20.00,
    ("neuzz-bytes", "readelf"): 4.71,
    ("neuzz-bytes", "size"): 14.88,
    ("neuzz-bytes", "strip"): 8.55,
    ("neuzz-bytes", ALL_PROGRAMS): 16.14,
}

MATRICES = {
    matrix.name: matrix
    for matrix in (
        Matrix("afl", [*BINUTILS], [Pair("auto", AFL)], 5, Limit(300, "seconds")),
        Matrix(
            "hosts", [*TARGETS], [Pair("auto", host) for host in HOSTS], 5, Limit(30, "seconds")
        ),
        Matrix(
            "ablation",
            [*PAPER],
            _against_plain("-bytes", "-rank", ""),
            3,
            Limit(20, "seconds"),
            pooled={Pair("Truzz", "plain"): _against_plain("")},
            paper=_PAPER_EDGES,
        ),
        Matrix(
            "validity",
            [*BINUTILS],
            _against_plain("-bytes"),
            5,
            Limit(100_000, "executions"),
            measure="valid",
            paper=_PAPER_VALID,
        ),
    )
}
