#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""read_junit.py FILE: its test cases as junitparser reads them, in JSON."""
import json
import sys

from junitparser import Attr, JUnitXml, TestCase


class PlacedCase(TestCase):
    file = Attr()
    line = Attr()


def describe(case: PlacedCase) -> dict[str, str]:
    found = {"name": case.name, "file": case.file, "line": case.line,
             "result": "passed"}
    for result in case.result:
        found.update(result=type(result).__name__.lower(), type=result.type,
                     message=result.message, text=result.text)
    return found


report = JUnitXml.fromfile(sys.argv[1])
stated = (report.tests, report.failures, report.errors)
report.update_statistics()
assert stated == (report.tests, report.failures, report.errors)
json.dump([describe(PlacedCase.fromelem(case))
           for suite in report for case in suite], sys.stdout)
