# SPDX-License-Identifier: MIT
"""Judge a test program by its TAP output and its exit status."""

import re
from dataclasses import dataclass

TIMED_OUT = 124


@dataclass
class Result:
    """One program's cases, and a line for each thing that went wrong."""

    passed: int
    failures: list[str]
    output: str


def judge(output: str, status: int) -> Result:
    """Only a case that ran and passed is a pass: a skip is a failure."""
    cases = re.findall(r"^(?:not )?ok\b.*", output, re.MULTILINE)
    plan = re.search(r"^1\.\.(\d+)", output, re.MULTILINE)
    failures = [case for case in cases
                if re.search(r"^not|# *(SKIP|TODO|XFAIL)", case, re.IGNORECASE)]
    passed = len(cases) - len(failures)
    if status == TIMED_OUT:
        failures.append("timed out")
    elif status and not failures:
        failures.append(f"exit status {status}")
    elif not plan or not cases:
        failures.append("no plan, or no cases")
    elif int(plan[1]) != len(cases):
        failures.append(f"planned {plan[1]} cases, but ran {len(cases)}")
    return Result(passed, failures, output)
