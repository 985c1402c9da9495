"""Both PT decoders on libipt's own test cases.

Each .ptt file in Debian's source of libipt gives code, packets that Intel wrote for it by hand, and
the instructions that a decoder should find. Both decoders must give the edges between those
instructions, on each CPU that the case names. The errata of Alder Lake and Sapphire Rapids are also
tried on their successors, which libipt 2.0.5 does not know.
"""

import argparse
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from truzz_bench.campaign import build_tool, find_fuzzer
from truzz_bench.system import ROOT, BenchError, output_of, say, work_folder

SUCCESSORS = {"6/151": "6/183", "6/143": "6/207"}
PREFIXES = rb"[\x26\x2e\x36\x3e\x40-\x4f\x64-\x67\xf0\xf2\xf3]*"
CONDITIONAL = re.compile(PREFIXES + rb"(?:[\x70-\x7f\xe0-\xe3]|\x0f[\x80-\x8f])")
OPCODE_FF = re.compile(PREFIXES + rb"\xff(.)", re.DOTALL)
# After these, the next instruction listed is not where a branch went.
BREAK = re.compile(r"\[.*(disabled|interrupt|overflow|aborted|end of trace|error)")

Edges = Counter[tuple[int, int]]


@dataclass
class Expected:
    edges: Edges = field(default_factory=Counter)
    unfinished: Counter[int] = field(default_factory=Counter)  # branches with an unlisted end
    has_error: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", nargs="*", metavar="CASE", help="names without .ptt (all)")


def _makes_edge(code: bytes, offset: int) -> bool:
    if indirect := OPCODE_FF.match(code, offset):
        return indirect[1][0] >> 3 & 7 in (2, 4)
    return bool(CONDITIONAL.match(code, offset))


def _expect(listing: str, code: bytes, origin: int) -> Expected:
    expected = Expected(has_error="error: no memory" in listing)
    branch = None
    for line in [*listing.splitlines(), "[end of trace]"]:
        if instruction := re.fullmatch(r"(?:\? )?([0-9a-f]{16})\s*", line):
            address = int(instruction[1], 16)
            if branch is not None:
                expected.edges[branch, address] += 1
            branch = address if _makes_edge(code, address - origin) else None
        elif branch is not None and BREAK.match(line):
            expected.unfinished[branch] += 1
            branch = None
    return expected


def _fault(edges: Edges, errors: int, expected: Expected) -> str | None:
    if bool(errors) != expected.has_error:
        return f"{errors} errors"
    if missing := expected.edges - edges:
        return f"misses {missing}"
    extra = Counter(source for source, _ in (edges - expected.edges).elements())
    return f"adds {edges - expected.edges}" if extra - expected.unfinished else None


def _setting(text: str, pattern: str, otherwise: str) -> str:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else otherwise


def _check(case: Path, tool: Path, work: Path, totals: Counter[str]) -> None:
    text = case.read_text()
    origin = int(_setting(text, r"^org (\w+)", "0"), 0)
    code = work / f"{case.stem}.bin"
    listing = work / f"{case.stem}-ptxed.exp"
    expected = None
    if listing.exists() and "--quiet" not in text:
        expected = _expect(listing.read_text(), code.read_bytes(), origin)
        totals["with a list of instructions"] += 1
        totals["expected hits"] += expected.edges.total()
    images = [f"{code}:{origin}"]
    if second := re.search(r"--raw \S+:(\w+):(\w+)", text):
        images = [f"{code}:0-{second[1]}:{origin}", f"{code}:{second[1]}:{second[2]}"]
    start = _setting(text, r"addr0_a (\w+)", "0")
    end = int(_setting(text, r"addr0_b (\w+)", "-1"), 0) + 1

    cpus = re.findall(r"^;\s*cpu (\d+/\d+)", text, re.MULTILINE) or ["0/0"]
    for cpu in cpus + [SUCCESSORS[cpu] for cpu in cpus if cpu in SUCCESSORS]:
        lines = output_of(tool, code.with_suffix(".pt"), *cpu.split("/"), start, end, *images)
        fast, libipt = map(json.loads, lines.splitlines())
        edges = Counter({(source, to): hits for source, to, hits in libipt["edges"]})
        fault = _fault(edges, libipt["errors"], expected) if expected else None
        if (sorted(fast["edges"]), fast["flaws"]) != (sorted(libipt["edges"]), libipt["flaws"]):
            fault = f"the fast decoder gives {fast}, and libipt {libipt}"
        totals["runs"] += 1
        totals["failures"] += fault is not None
        if fault:
            say(f"{case.stem} on CPU {cpu}: {fault}")
    totals["of those, without handing over"] += bool(expected) and not fast["handed_over"]


def run(options: argparse.Namespace) -> None:
    tool = build_tool(find_fuzzer(), "bench/bench_both_decoders")
    source = Path(output_of(ROOT / "bench/libipt.sh").strip())
    known = {case.stem: case for case in sorted(source.glob("test/src/*.ptt"))}
    if unknown := set(options.cases) - known.keys():
        raise BenchError(f"{source}/test/src has no {unknown.pop()}.ptt")
    rows = ["cases", "with a list of instructions", "of those, without handing over"]
    totals = Counter(dict.fromkeys(rows, 0))
    with work_folder() as work:
        for name in options.cases or known:
            output_of(source / "build/bin/pttc", known[name], cwd=work)
            if (work / f"{name}.bin").stat().st_size:  # the others are packets without code
                totals["cases"] += 1
                _check(known[name], tool, work, totals)
        print("| | Count |\n|---|--:|")
        for row, count in totals.items():
            print(f"| {row} | {count} |")
        if totals["failures"]:
            raise BenchError("the decoders failed some of libipt's cases")
