"""Tables and plots from trials that can be worked out by hand, and from the stored ones."""

from support import BENCH, BenchCase
from truzz_bench.matrix import comparison, data, plots, report
from truzz_bench.matrix.results import Results


class Report(BenchCase):
    def export(self, matrix, *lines):
        self.write("settings", f"format: 1\nmatrix: {matrix}\ncampaign: 10 seconds\nprocessor: x\n")
        for number, line in enumerate(lines):
            self.write(f"trials/{number}/result", line)
        data.export(Results(self.work), self.work / "report")
        return self.work / "report"

    def test_new_edges_beside_the_papers(self):
        folder = self.export(
            "ablation",
            "nm afl 1 90 9 10 15",
            "nm afl-plain 1 10 9 10 30",
            "size afl 1 10 9 10 11",
            "size afl-plain 1 10 9 10 10",
        )
        self.assertRegex(report.write_report(folder), r"\| nm .* -75\.00% .* \+30\.84% \|")
        # The ratios are 1/4 and, since no new edges count as one, 1.
        self.assert_line(folder / "comparisons.csv", "afl,afl-plain,all,,,-50,0.5,1,,3")
        self.assert_line(folder / "comparisons.csv", "Truzz,plain,all,,,-50,0.5,1,24.75,3")

    def test_valid_inputs_gain_in_points(self):
        lines = "nm neuzz-bytes 1 200 50 10 10", "nm neuzz-plain 1 200 20 10 10"
        [row] = comparison.by_program(data.load(self.export("validity", *lines)))
        self.assertEqual((row.medians, row.gain), ((25, 10), 15))

    def test_the_best_host_is_chosen_on_each_program(self):
        lines = ["nm auto 1 9 9 0 8", "nm afl 1 9 9 0 4", "nm mopt 1 9 9 0 5"]
        lines += ["size auto 1 9 9 0 8", "size afl 1 9 9 0 9", "size mopt 1 9 9 0 5"]
        loaded = data.load(self.export("hosts", *lines))
        best = comparison.against_the_best(loaded, comparison.by_program(loaded))
        self.assertEqual([row.pair.baseline for row in best], ["mopt", "afl"])

    def test_plots_repeat(self):
        loaded = data.load(self.export("afl", "nm auto 1 9 9 0 8", "nm afl++ 1 9 - 0 4"))
        for name in "a.svg", "b.svg":
            plots.plot_coverage(loaded, self.work / name)
        self.assertIn(">afl++<", (self.work / "a.svg").read_text())
        self.assertEqual((self.work / "a.svg").read_text(), (self.work / "b.svg").read_text())

    def test_the_page_has_the_stored_figures_against_afl(self):
        page = (BENCH.parent / "docs/figures.md").read_text()
        rows = comparison.by_program(data.load(BENCH / "results/afl"))
        self.assertEqual(len(rows), 5)
        for row in rows:
            ours, theirs = row.medians
            cells = (
                f"{ours:,.0f} .* {theirs:,.0f} .* {ours / theirs:.1f} . {row.executions_ratio:.1f}"
            )
            self.assertRegex(page, f"`{row.program}.* {cells} ")
