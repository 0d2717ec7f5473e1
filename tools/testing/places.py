# SPDX-License-Identifier: MIT
"""The places where a test can run, and how it is built and started there."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from .tap import TIMED_OUT, Result, judge

STRESS = os.environ.get("MARK_STRESS") == "1"
TIME_LIMIT = 900
# Emulated arm64 is slow, and the short forms of tests are enough to cover it.
QUICK = ("env", "MARK_STRESS=0")
# QEMU translates a library's code again at each new address, which slows shell
# tests by half. The host and `make stress` do vary addresses.
SAME_ADDRESSES = ("setarch", "-R")
CROSS = tuple(f"{variable}=aarch64-linux-gnu-{tool}" for variable, tool in
              [("CC", "gcc"), ("CXX", "g++"), ("AR", "ar")])


@dataclass(frozen=True)
class Place:
    """A build of the tree, and what runs its programs."""

    name: str
    build: str = "build"
    variables: tuple[str, ...] = ()
    launcher: tuple[str, ...] = ()
    vm_options: tuple[str, ...] = ()

    def takes(self, test: Path) -> bool:
        """Whether the test runs here. The arm64 guest takes only C tests."""
        if self.name == "arm64-guest":
            return test.suffix == ".c" and "6.12" in places_of(test)
        return self.name in places_of(test)

    def program(self, test: Path) -> str:
        """The file to execute."""
        if test.suffix in (".c", ".cpp"):
            return f"{self.build}/{test.with_suffix('')}"
        return str(test)

    def targets(self, test: Path) -> list[str]:
        """What make must build first."""
        if self.build == "build":
            return ["all", str(test.parent)]
        return [str(test.parent) if self.program(test) == str(test)
                else self.program(test)]


def guest(name: str, *options: str) -> Place:
    """A place in an x86-64 guest."""
    return Place(name, launcher=() if STRESS else SAME_ADDRESSES,
                 vm_options=options)


# Guests are the slowest, so they start first.
PLACES = {place.name: place for place in [
    guest("debug", "--kernel", "debug", "--memory", "1G"),
    guest("6.12", "--kernel", "6.12"),
    guest("6.1", "--kernel", "6.1"),
    guest("icount", "--icount"),
    guest("rt", "--kernel", "rt"),
    guest("icount-rt", "--kernel", "rt", "--icount"),
    Place("host"),
    Place("asan", "build/asan", ("SANITIZE=address,undefined",)),
    # The sanitizer cannot cope with the widest address randomisation.
    Place("tsan", "build/tsan", ("SANITIZE=thread",), SAME_ADDRESSES),
    Place("arm64", "build/arm64", CROSS,
          (*QUICK, "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")),
    Place("arm64-guest", "build/arm64", CROSS, QUICK,
          vm_options=("--kernel", "arm64")),
]}
USUAL_PLACES = [name for name in PLACES if name != "arm64-guest"]
DEFAULT_PLACES = list(PLACES) if STRESS else USUAL_PLACES


def places_of(test: Path, stress: bool = STRESS) -> list[str]:
    """The words of the test's "Runs on:" line.

    Those in brackets count only under `make stress`.
    """
    line = re.search(r"Runs on:([\w .-]*)(?:\(([\w .-]*)\))?",
                     test.read_text())
    if not line:
        return []
    return line[1].split() + ((line[2] or "").split() if stress else [])


def end_session(leader: int) -> None:
    """Kill all that a test left running.

    That takes its whole session, as the harness gives each case a process
    group of its own.
    """
    for entry in os.listdir("/proc"):
        with contextlib.suppress(ValueError, OSError):
            if os.getsid(int(entry)) == leader:
                os.kill(int(entry), signal.SIGKILL)


def run_on_host(place: Place, test: Path) -> tuple[Result, float]:
    """Run one test here; also return the seconds that it took."""
    program = place.program(test)
    launcher = place.launcher if program != str(test) else ()
    start = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(
                ["timeout", "-k", "5", str(TIME_LIMIT), *launcher, program],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                env={**os.environ, "MARK_BUILD": os.path.abspath(place.build)},
                start_new_session=True) as process:
            status = process.wait()
        end_session(process.pid)
        log.seek(0)
        return judge(log.read(), status), time.monotonic() - start


def run_in_guest(place: Place, tests: list[Path]
                 ) -> Iterator[tuple[str, Result, float]]:
    """Run tests in one boot. The kernel's own health is the last result."""
    names = [str(test) for test in tests]
    # With --icount the guest's clock leaps whenever it waits for the host, so
    # only the host can time such a test out.
    limit = 0 if "--icount" in place.vm_options else TIME_LIMIT
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        with subprocess.Popen(
                ["timeout", "--foreground", str(TIME_LIMIT * 3), "tools/vm",
                 *place.vm_options, "--", *place.launcher,
                 "tools/testing/in-guest", str(limit),
                 *map(place.program, tests)],
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                stderr=errors, text=True, errors="replace") as vm:
            output = ""
            for line in vm.stdout or ():
                text, end, figures = line.partition("\f== ")
                output += text
                if end:
                    status, seconds = map(int, figures.split())
                    yield names.pop(0), judge(output, status), seconds
                    output = ""
        for name in names:
            yield name, Result(0, ["the guest ended first"], ""), 0
        errors.seek(0)
        fault = "timed out" if vm.returncode == TIMED_OUT else "see its output"
        yield "kernel log", (Result(0, [fault], errors.read()) if vm.returncode
                             else Result(1, [], "")), 0
