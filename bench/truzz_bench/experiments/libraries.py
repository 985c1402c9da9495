"""Executions a second on libraries, beside libFuzzer's and AFL++'s.

All three run the harnesses in bench/harnesses from the same seeds, each on one core and with its
defaults. truzz-pt fuzzes Debian's stock shared library. libFuzzer, and AFL++ 4.21c in persistent
mode with CmpLog, fuzz a static build of Debian's source with no sanitizer. The first run makes
those builds, which takes some minutes.

Figures are medians over the trials, and the ratio is ours over the faster peer's. Memory is the
highest Pss of a fuzzer and all its processes, sampled every 2 s. New edges are those that a
campaign's finds reach in AFL++'s build and its seeds do not, and their ratio is ours over the
better peer's. Campaigns of over a minute also show when each peer has what we had after one, to
within a fifth of that time. libFuzzer stops at its first crash, time-out or lack of memory; it is
then counted over the time that it ran, and a note says so. What remains is counted in the
functions that our queue enters, by libFuzzer's -print_coverage.

With --keep, each campaign is added to a file, and those that are there are not run again. So a
stopped call resumes, and a higher -n adds trials. Start a new file for a new build of truzz-pt.

With --replay, all three run one corpus over and over, from memory and with edges recorded: up to
200 entries from a campaign of libFuzzer's. The peers do so in their usual loops, through a custom
mutator that changes nothing, and truzz-pt through bench_replay.
"""

import argparse
import os
import queue
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from truzz_bench.arguments import add_count, names, one_of
from truzz_bench.campaign import Campaign, build_tool, find_fuzzer, spread_over
from truzz_bench.growth import MINUTE, Curve, curve_of, median_curve, time_to_reach
from truzz_bench.harness_fuzzers import Afl, Fuzzer, LibFuzzer, Trial, Truzz
from truzz_bench.kept_trials import KeptTrials, Measurement
from truzz_bench.system import BenchError, UsageError, install_packages, processor, work_folder
from truzz_bench.table import Table
from truzz_bench.targets import EMPTY, LIBRARIES, Library

OURS = "truzz-pt"
TITLES = {"libfuzzer": "libFuzzer", "afl++": "AFL++", OURS: OURS}
SAMPLE_SIZE = 200  # corpus entries that are replayed


Trials = Mapping[str, Sequence[Measurement]]  # of one library, by fuzzer


def _fuzzers(text: str) -> list[str]:
    return [one_of([*TITLES])(name) for name in names(text.lower()) or [""]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "libraries",
        metavar="LIBRARY",
        nargs="*",
        type=one_of([*LIBRARIES]),
        default=[*LIBRARIES],
        help=f"any of {' '.join(LIBRARIES)} (all)",
    )
    add_count(parser, "-t", "seconds", 60, "for each campaign or replay")
    add_count(parser, "-n", "trials", 3, "for each fuzzer on each library")
    add_count(parser, "-j", "cores", 1, "to use at once, from the last")
    parser.add_argument(
        "--only",
        metavar="FUZZERS",
        type=_fuzzers,
        default=[*TITLES],
        help=f"any of {' '.join(TITLES)}, separated by commas (all)",
    )
    parser.add_argument(
        "--no-entropic",
        dest="entropic",
        action="store_false",
        help="turn off libFuzzer's default schedule, which can take most of its time",
    )
    parser.add_argument("--keep", metavar="FILE", type=Path, help="keep the campaigns' figures")
    parser.add_argument("--plot", metavar="FILE", type=Path, help="an SVG of new edges over time")
    parser.add_argument("--replay", action="store_true", help="replay one corpus instead")
    parser.add_argument(
        "--corpus",
        metavar="DIR",
        type=lambda text: Path(text).resolve(),
        help="keep --replay's corpora in DIR, and use those that are there already",
    )


def ratio_to_better_peer(figures: Mapping[str, float]) -> float | None:
    best = max((figure for name, figure in figures.items() if name != OURS), default=0)
    return figures[OURS] / best if best and OURS in figures else None


class Report:
    """Prints the rates a library at a time, and the rest at the end."""

    def __init__(self, fuzzers: Sequence[str]):
        self._titles = [TITLES[name] for name in fuzzers]
        self._table = Table(["Library"], [*self._titles, "Ratio"])
        self._libraries: dict[str, Trials] = {}
        self._ratios: list[float] = []

    def add(self, library: str, trials: Trials) -> None:
        self._libraries[library] = trials
        rates = {name: median(one.result.rate for one in each) for name, each in trials.items()}
        ratio = ratio_to_better_peer(rates)
        cells = (round(rate) for rate in rates.values())
        self._table.row(library, *cells, f"{ratio:.2f}" if ratio else "")
        if ratio and library != EMPTY.name:
            self._ratios.append(ratio)

    def print_summary(self) -> None:
        self._print_mean(self._table, self._ratios)
        if self._ratios and EMPTY.name in self._libraries:
            print(f"\nThe mean and the lowest leave out `{EMPTY.name}`.")
        notes = [
            f"- {TITLES[name]} on {library}, trial {number}: {one.result.early_end}"
            for library, trials in self._libraries.items()
            for name, each in trials.items()
            for number, one in enumerate(each, 1)
            if one.result.early_end
        ]
        if notes:
            print("\nThese stopped early, and are counted over the time that they ran:\n")
            print(*notes, sep="\n")

    def print_memory(self) -> None:
        print("\nPeak memory, MB\n")
        table = Table(["Library"], self._titles)
        for library, trials in self._libraries.items():
            peaks = (max(one.result.memory for one in each) for each in trials.values())
            table.row(library, *(round(peak) for peak in peaks))

    def curves(self) -> dict[str, dict[str, Curve]]:
        """Medians, by library and fuzzer."""
        return {
            library: {name: median_curve([one.growth for one in trials[name]]) for name in trials}
            for library, trials in self._libraries.items()
            if library != EMPTY.name
        }

    def print_new_edges(self) -> None:
        print("\nNew edges in AFL++'s build\n")
        table, ratios = Table(["Library"], [*self._titles, "Ratio"]), []
        for library, curves in self.curves().items():
            edges = {name: max(curve.values()) for name, curve in curves.items()}
            ratio = ratio_to_better_peer(edges)
            cells = (round(count) for count in edges.values())
            table.row(library, *cells, f"{ratio:.2f}" if ratio else "")
            ratios += [ratio] if ratio else []
        self._print_mean(table, ratios)

    def print_time_to_catch_up(self) -> None:
        print("\nSeconds until a fuzzer has the new edges that we had after one minute\n")
        table = Table(["Library"], ["New edges", *self._titles])
        for library, curves in self.curves().items():
            edges = curves[OURS][MINUTE]
            times = (time_to_reach(curve, edges) for curve in curves.values())
            table.row(
                library, round(edges), *(f"{time:.0f}" if time else "never" for time in times)
            )

    def print_remains(self) -> None:
        print("\nEdges that our best campaign has left, in the functions that it entered\n")
        table = Table(["Library", "Most are in"], ["Reached", "Unreached"])
        for library, trials in self._libraries.items():
            if known := [one.remains for one in trials[OURS] if one.remains]:
                best = max(known)
                table.row(library, ", ".join(best.functions), best.reached, best.unreached)

    def _print_mean(self, table: Table, ratios: Sequence[float]) -> None:
        if ratios:
            blanks = [""] * len(self._titles)
            table.row("geometric mean", *blanks, f"{geometric_mean(ratios):.2f}")
            table.row("lowest", *blanks, f"{min(ratios):.2f}")


class Contest:
    """The chosen fuzzers on one library."""

    def __init__(
        self, library: Library, ours: Path | None, options: argparse.Namespace, kept: KeptTrials
    ):
        self.library = library
        self._options, self._kept = options, kept
        self._afl, self._libfuzzer = Afl(library), LibFuzzer(library, options.entropic)
        known: dict[str, Fuzzer] = {"libfuzzer": self._libfuzzer, "afl++": self._afl}
        if ours:
            known[OURS] = Truzz(library, ours)
        self.fuzzers = {name: fuzzer for name, fuzzer in known.items() if name in options.only}

    def make_inputs(self, work: Path) -> Path:
        """The seeds, or the corpus to replay."""
        seeds = self.library.make_seeds(work / f"{self.library.name}-seeds")
        if not self._options.replay:
            return seeds
        corpus: Path = (self._options.corpus or work) / self.library.name
        if not corpus.exists():
            with self._trial(seeds, work, "corpus", 1) as trial:
                entries = [entry for _, entry in self._libfuzzer.fuzz(trial).finds]
                corpus.mkdir(parents=True)
                sample = spread_over(entries, min(len(entries), SAMPLE_SIZE))
                for number, entry in enumerate(sample):
                    shutil.copy(entry, corpus / str(number))
        return corpus

    def measure(self, inputs: Path, work: Path, fuzzer: str, number: int) -> Measurement:
        turn = self.library.name, number
        if not (measurement := self._kept.find(turn, fuzzer)):
            measurement = self._run(inputs, work, fuzzer, number)
            self._kept.add(turn, fuzzer, measurement)
        return measurement

    def _run(self, inputs: Path, work: Path, fuzzer: str, number: int) -> Measurement:
        with self._trial(inputs, work, fuzzer, number) as trial:
            if self._options.replay:
                return Measurement(self.fuzzers[fuzzer].replay(trial))
            result = self.fuzzers[fuzzer].fuzz(trial)
            judge = partial(self._afl.edges_of, work=trial.work)
            if not (known := judge([*inputs.iterdir()])):
                raise BenchError("afl-showmap saw no edges")
            growth = curve_of(result.finds, trial.seconds, known, judge)
            if fuzzer != OURS:
                return Measurement(result, growth)
            corpus = Campaign(trial.work / "out").queue
            return Measurement(result, growth, self._libfuzzer.remains(corpus, trial.work))

    @contextmanager
    def _trial(self, inputs: Path, work: Path, name: str, number: int) -> Iterator[Trial]:
        """Its folder is kept if it fails."""
        folder = work / f"{self.library.name}-{name}-{number}"
        folder.mkdir()
        yield Trial(inputs, folder, self._options.seconds, number)
        shutil.rmtree(folder)


@contextmanager
def _pinned_threads(cores: Sequence[int]) -> Iterator[ThreadPoolExecutor]:
    """One for each core. The processes that a thread starts are bound to its core too."""
    free: queue.SimpleQueue[int] = queue.SimpleQueue()
    for core in cores:
        free.put(core)

    def bind() -> None:
        os.sched_setaffinity(0, {free.get()})

    pool = ThreadPoolExecutor(len(cores), initializer=bind)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _measure_all(
    contests: Sequence[Contest], pool: ThreadPoolExecutor, work: Path, count: int
) -> Iterator[tuple[str, Trials]]:
    """The fuzzers take turns, so that a change in the machine's load falls on all of them."""
    making = [pool.submit(contest.make_inputs, work) for contest in contests]
    inputs = [folder.result() for folder in making]
    pending = [
        [
            {name: pool.submit(contest.measure, folder, work, name, n) for name in contest.fuzzers}
            for n in range(1, count + 1)
        ]
        for contest, folder in zip(contests, inputs, strict=True)
    ]
    for contest, turns in zip(contests, pending, strict=True):
        trials = {name: [turn[name].result() for turn in turns] for name in contest.fuzzers}
        yield contest.library.name, trials


def _plot(report: Report, path: Path) -> None:
    from truzz_bench.matrix.plots import plot_growth  # needs the statistics packages

    titled = {
        library: {TITLES[name]: curve for name, curve in reversed(curves.items())}
        for library, curves in report.curves().items()
    }
    plot_growth(titled, path)


def run(options: argparse.Namespace) -> None:
    allowed = sorted(os.sched_getaffinity(0))
    if options.cores > len(allowed):
        raise UsageError(f"-j takes at most {len(allowed)}, the number of cores")
    if options.corpus and not options.replay:
        raise UsageError("--corpus goes with --replay")
    if options.keep and options.replay:
        raise UsageError("--keep takes campaigns")
    chosen = [LIBRARIES[name] for name in dict.fromkeys(options.libraries)]
    if options.replay and not (chosen := [library for library in chosen if library != EMPTY]):
        raise UsageError(f"{EMPTY.name} has no corpus to replay")

    if options.plot and (options.replay or chosen == [EMPTY]):
        raise UsageError("--plot takes campaigns on a library")
    if options.plot:
        options.plot.touch()  # or a mistake in the path would show only at the end
        install_packages("statistics")

    ours = find_fuzzer() if OURS in options.only else None
    if ours and options.replay:
        build_tool(ours, "bench_replay")
    install_packages("product", "libraries")
    kept = KeptTrials(options.keep, options.seconds, options.only)
    contests = [Contest(library, ours, options, kept) for library in chosen]

    kind = "replays" if options.replay else "campaigns"
    print(f"Executions a second in {kind}: {options.trials} of {options.seconds} s,", end=" ")
    print(f"{options.cores} at a time, on {processor()}\n")
    if "libfuzzer" in options.only and (options.replay or not options.entropic):
        print("libFuzzer has -entropic=0.\n")
    report = Report([*contests[0].fuzzers])
    with work_folder() as work, _pinned_threads(allowed[-options.cores :]) as pool:
        for library, trials in _measure_all(contests, pool, work, options.trials):
            report.add(library, trials)
    report.print_summary()
    if options.replay:
        return
    report.print_memory()
    report.print_new_edges()
    if ours:
        report.print_remains()
    if ours and options.seconds > MINUTE:
        report.print_time_to_catch_up()
    if options.plot:
        _plot(report, options.plot)
