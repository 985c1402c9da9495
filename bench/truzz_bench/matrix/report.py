"""Tables of a matrix's trials, in Markdown and as CSV."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from truzz_bench import stats
from truzz_bench.matrix import comparison, plots
from truzz_bench.matrix.comparison import SIGNIFICANCE, Comparison
from truzz_bench.matrix.data import Data, load, write_csv
from truzz_bench.table import Table

LEAST_SHOWN_P = 0.0001


def _figure(data: Data, value: float) -> str:
    return f"{value:.2f}" if data.matrix.measure == "valid" else f"{value:,.10g}"


def _gain(data: Data, gain: float | None) -> str:
    unit = " points" if data.matrix.measure == "valid" else "%"
    return "" if gain is None else f"{gain:+.2f}{unit}"


def _paper_gain(data: Data, row: Comparison) -> float | None:
    return data.matrix.paper.get((row.pair.fuzzer, row.program))


def _print_comparisons(data: Data, title: str, rows: Sequence[Comparison], out: TextIO) -> None:
    if not rows:
        return
    print(f"\n## {title}\n", file=out)
    medians = ["Median", "Baseline's"] if rows[0].medians else []
    paper = ["Paper's gain"] if data.matrix.paper else []
    figures = [*medians, "Gain", "A12", "p", "Difference", "Ratio of executions", *paper]
    table = Table(["Fuzzer", "Baseline", "Program"], figures, out)
    for row in rows:
        table.row(
            *row.pair,
            row.program,
            *(_figure(data, median) for median in row.medians or ()),
            _gain(data, row.gain),
            f"{row.a12:.2f}",
            f"< {LEAST_SHOWN_P}" if row.p < LEAST_SHOWN_P else f"{row.p:.4f}",
            row.verdict,
            f"{row.executions_ratio:.2f}",
            *([_gain(data, _paper_gain(data, row))] if paper else []),
        )


def _write_comparisons(data: Data, folder: Path, out: TextIO) -> None:
    singles = comparison.by_program(data)
    overall = comparison.over_all_programs(data, singles)
    _print_comparisons(data, "Over all programs", overall, out)
    if len({pair.fuzzer for pair in data.matrix.pairs}) == 1 < len(data.matrix.pairs):
        best = comparison.against_the_best(data, singles)
        _print_comparisons(data, "Against the best baseline", best, out)
    _print_comparisons(data, "By program", singles, out)
    write_csv(
        folder / "comparisons.csv",
        "fuzzer,baseline,program,median,baseline_median,gain,a12,p,paper_gain,executions_ratio",
        (
            (
                *row.pair,
                row.program,
                *(row.medians or (None, None)),
                row.gain,
                row.a12,
                row.p,
                _paper_gain(data, row),
                row.executions_ratio,
            )
            for row in overall + singles
        ),
    )


def _write_summary(data: Data, folder: Path, out: TextIO) -> None:
    print(f"\n## {data.measure_name.capitalize()}\n", file=out)
    figures = ["Trials", "Median", "Least", "Lower quartile", "Upper quartile", "Most"]
    table = Table(["Program", "Fuzzer"], [*figures, "Executions"], out)
    rows: list[Sequence[str | float]] = []
    for program in data.programs:
        for fuzzer in data.fuzzers_on(program):
            sample = data.measures[program, fuzzer]
            spread = [stats.quantile(sample, share) for share in (0.5, 0, 0.25, 0.75, 1)]
            executions = stats.median(data.executions[program, fuzzer])
            shown = (_figure(data, value) for value in spread)
            table.row(program, fuzzer, len(sample), *shown, round(executions))
            rows.append((program, fuzzer, len(sample), *spread, executions))
    header = "program,fuzzer,trials,median,min,q1,q3,max,median_executions"
    write_csv(folder / "summary.csv", header, rows)


def write_report(folder: Path, left_out: str = "") -> str:
    """Adds tables and plots to a folder of data, and returns the tables."""
    data = load(folder)
    out = io.StringIO()
    count = sum(len(sample) for sample in data.measures.values())
    out.write(
        f"# Coverage: {data.matrix.name}\n\n"
        f"{count} campaigns of {data.limit}, each on one core of: {data.settings['processor']}.\n"
        f"Medians are of {data.measure_name}.\n"
        f'A difference is "not shown" unless p is below {SIGNIFICANCE}, which does not make the '
        "two equal.\nOn one program that takes at least four trials a side.\n"
    )
    if left_out:
        out.write(f"\n**Left out for lack of a neutral build: {left_out}.**\n")
    _write_comparisons(data, folder, out)
    _write_summary(data, folder, out)
    plots.plot_coverage(data, folder / "coverage.svg")
    plots.plot_spread(data, folder / "spread.svg")
    pictures = "\n![Coverage over time](coverage.svg)\n\n![Each trial](spread.svg)\n"
    (folder / "README.md").write_text(out.getvalue() + pictures)
    return out.getvalue()
