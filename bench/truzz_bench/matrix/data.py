"""What a report is made from: the files `settings`, `trials.csv` and `coverage.csv`."""

import csv
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from truzz_bench import stats
from truzz_bench.matrix.design import MATRICES, Limit, Matrix
from truzz_bench.matrix.results import FORMAT, Results
from truzz_bench.system import BenchError, fields_of

Cell = tuple[str, str]  # a program and a fuzzer


class Point(NamedTuple):
    """The edges of a cell's trials at one moment."""

    moment: float
    median: float
    least: float
    most: float


@dataclass(frozen=True)
class Data:
    matrix: Matrix
    limit: Limit
    settings: dict[str, str]
    measures: dict[Cell, list[float]]  # of each trial: new edges, or valid inputs in percent
    executions: dict[Cell, list[float]]
    curves: dict[Cell, list[Point]]

    @property
    def programs(self) -> list[str]:
        return [program for program in self.matrix.programs if self.fuzzers_on(program)]

    @property
    def measure_name(self) -> str:
        return "valid inputs, in percent" if self.matrix.measure == "valid" else "new edges"

    def fuzzers_on(self, program: str) -> list[str]:
        return [fuzzer for fuzzer in self.matrix.fuzzers if (program, fuzzer) in self.measures]


def write_csv(path: Path, header: str, rows: Iterable[Sequence[str | float | None]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header.split(","))
        for row in rows:
            writer.writerow(f"{cell:.10g}" if isinstance(cell, float) else cell for cell in row)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _read_settings(folder: Path) -> tuple[dict[str, str], Limit]:
    settings = fields_of(folder / "settings")
    if (found := settings.get("format")) != FORMAT:
        raise BenchError(f"{folder} is in format '{found}'; use the checkout that made it")
    amount, unit = settings["campaign"].split()
    return settings, Limit(int(amount), unit)


def export(results: Results, folder: Path) -> None:
    """Makes the folder anew, with the three files for the finished trials."""
    _, limit = _read_settings(results.folder)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    shutil.copy(results.folder / "settings", folder)

    trials = []
    curves: dict[Cell, list[list[int]]] = defaultdict(list)
    for result in results.finished():
        first, last = result.curve[0], result.curve[-1]
        trials.append((*result.trial, result.executions, result.valid, first, last, last - first))
        curves[result.trial.program, result.trial.fuzzer].append(result.curve)
    write_csv(
        folder / "trials.csv",
        "program,fuzzer,trial,executions,valid_executions,seed_edges,edges,new_edges",
        trials,
    )

    points = []
    for cell, family in curves.items():
        for step, edges in enumerate(zip(*family, strict=True)):
            moment = limit.amount * step / (len(family[0]) - 1)
            points.append((*cell, moment, stats.median(edges), min(edges), max(edges)))
    write_csv(folder / "coverage.csv", f"program,fuzzer,{limit.unit},median_edges,min,max", points)


def load(folder: Path) -> Data:
    settings, limit = _read_settings(folder)
    data = Data(MATRICES[settings["matrix"]], limit, settings, {}, {}, {})
    for row in read_csv(folder / "trials.csv"):
        cell, executions = (row["program"], row["fuzzer"]), float(row["executions"])
        if data.matrix.measure == "valid":
            measure = 100 * float(row["valid_executions"]) / executions
        else:
            measure = float(row["new_edges"])
        data.measures.setdefault(cell, []).append(measure)
        data.executions.setdefault(cell, []).append(executions)
    for row in read_csv(folder / "coverage.csv"):
        point = Point(*(float(row[key]) for key in (limit.unit, "median_edges", "min", "max")))
        data.curves.setdefault((row["program"], row["fuzzer"]), []).append(point)
    return data
