# SPDX-License-Identifier: MIT
"""Turn the repeats that a suite printed into tables of ratios."""
from __future__ import annotations

import statistics
import textwrap
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Iterable


@dataclass
class Case:
    """One contestant's repeats on one workload."""

    measure: str
    workload: str
    who: str
    unit: str
    repeats: list[float] = field(default_factory=list)

    @property
    def best(self) -> float:
        return max(self.repeats) if self.unit == "%" else min(self.repeats)

    @property
    def spread(self) -> float:
        median = statistics.median(self.repeats)
        return abs(median / self.best - 1) if self.best else 0

    def lead_over(self, figure: float) -> float | None:
        """How many times better this is than figure, if that has a value."""
        over, under = figure, self.best
        if self.unit == "%":
            over, under = under, over
        return over / under if over and under else None

    def reaches(self, figure: float) -> bool:
        return self.best >= figure if self.unit == "%" else self.best <= figure


def read_cases(lines: Iterable[str]) -> list[Case]:
    cases: dict[tuple[str, ...], Case] = {}
    for line in lines:
        measure, workload, who, unit, value = line.split("\t")
        case = Case(measure, workload, who, unit)
        case = cases.setdefault((measure, workload, who), case)
        case.repeats.append(float(value))
    return list(cases.values())


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass
class Row:
    """Our cases on one workload, with the others that the table shows."""

    columns: list[Case]
    beside: list[Case]
    peers: list[Case]

    @property
    def ours(self) -> Case:
        """The worst of our cases, by which the row is judged."""
        worst = min if self.columns[0].unit == "%" else max
        return worst(self.columns, key=lambda case: case.best)

    @property
    def best_peer(self) -> Case | None:
        ranked = sorted(self.peers, key=lambda case: case.best,
                        reverse=self.ours.unit == "%")
        return ranked[0] if ranked else None

    @property
    def ratio(self) -> float | None:
        peer = self.best_peer
        return self.ours.lead_over(peer.best) if peer else None


@dataclass
class Table:
    """One [[table]] of a suite.toml; README.rst has the fields."""

    title: str
    measure: str
    ours: str | list[str]
    method: str = ""
    workloads: list[str] = field(default_factory=lambda: ["*"])
    beside: list[str] = field(default_factory=list)
    peers: list[str] = field(default_factory=list)
    each: float | None = None
    mean: float | None = None
    limit: float | None = None
    rows: list[Row] = field(default_factory=list)

    def fill(self, cases: list[Case]) -> None:
        cases = [c for c in cases if c.measure == self.measure
                 and matches(c.workload, self.workloads)]
        for workload in dict.fromkeys(c.workload for c in cases):
            row = [c for c in cases if c.workload == workload]
            ours = [c for c in row if c.who in self.our_names]
            others = [c for c in row if c not in ours]
            beside = [c for c in others if matches(c.who, self.beside)]
            peers = [c for c in others
                     if matches(c.who, self.peers) and c not in beside]
            if ours:
                self.rows.append(Row(ours, beside, peers))

    @property
    def our_names(self) -> list[str]:
        return [self.ours] if isinstance(self.ours, str) else self.ours

    @property
    def ratios(self) -> list[float]:
        return [row.ratio for row in self.rows if row.ratio]

    def verdicts(self) -> list[tuple[str, bool]]:
        """Each target that could be judged, and whether it is met."""
        found = []
        if self.each and self.ratios:
            least = min(self.ratios)
            found.append((f"at least {least:.2f}x (target {self.each}x)",
                          least >= self.each))
        if self.mean and self.ratios:
            mean = statistics.geometric_mean(self.ratios)
            found.append((f"geometric mean {mean:.2f}x (target {self.mean}x)",
                          mean >= self.mean))
        if self.limit is not None:
            limit = self.limit
            found.append((f"limit {limit} {self.rows[0].ours.unit}",
                          all(row.ours.reaches(limit) for row in self.rows)))
        return found

    def cells(self) -> list[list[str]]:
        """The heading and the rows, as text."""
        names = list(dict.fromkeys(
            self.our_names
            + [case.who for row in self.rows for case in row.beside]
            + [case.who for row in self.rows for case in row.peers]))
        units = {row.ours.unit for row in self.rows}
        unit = units.pop() if len(units) == 1 else ""
        lines = [[unit or "workload", *names, "ratio", "spread"]]
        for row in self.rows:
            cases = [*row.columns, *row.beside, *row.peers]
            figures = {case.who: number(case.best) for case in cases}
            spread = max(c.spread for c in (row.ours, row.best_peer) if c)
            lines.append([
                row.ours.workload + ("" if unit else f" ({row.ours.unit})"),
                *(figures.get(name, "") for name in names),
                f"{row.ratio:.2f}x" if row.ratio else "",
                f"{spread:.0%}" if len(row.ours.repeats) > 1 else ""])
        used = [column for column in zip(*lines) if any(column[1:])]
        return [list(line) for line in zip(*used)]

    def text(self) -> str:
        """The table as reST, which reads as well in a terminal."""
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells)]
        rule = "  ".join("=" * width for width in widths)
        head, *body = ("  ".join(
            cell.rjust(width) if i else cell.ljust(width)
            for i, (cell, width) in enumerate(zip(line, widths))).rstrip()
            for line in cells)
        lines = [self.title, "~" * len(self.title), ""]
        method = textwrap.fill(self.method, 80, break_on_hyphens=False).strip()
        lines += [method, ""] if method else []
        lines += [rule, head, rule, *body, rule, ""]
        return "\n".join(lines)
