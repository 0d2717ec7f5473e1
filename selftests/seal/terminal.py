# SPDX-License-Identifier: GPL-2.0-only
"""Runs markctl from an interactive shell, and presses Ctrl-Z and Ctrl-C.

Any arguments are options for `markctl run`.
"""

import os
import pty
import sys

PROGRAM = r"""
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
print("ready", flush=True)
print("heard", input(), flush=True)
print("from", signal.sigwaitinfo({signal.SIGINT}).si_pid, flush=True)
print("again:", bool(signal.sigtimedwait({signal.SIGINT}, 0.2)), flush=True)
"""


def expect(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 1)
    print(seen.decode())


def main():
    with open("program.py", "w", encoding="utf-8") as file:
        file.write(PROGRAM)
    child, terminal = pty.fork()
    if not child:
        os.execvp("env", ["env", "--default-signal", "bash", "--norc", "-i"])
    words = ["markctl run", *sys.argv[1:], "/usr/bin/python3 program.py\n"]
    for keys, answer in [
        (" ".join(words).encode(), b"ready"),
        (b"\x1a", b"Stopped"),
        (b"fg\n", b"program.py\r\n"),
        (b"line\n", b"heard line"),
        (b"\x03", b"from 0"),
        (b"", b"again: "),
    ]:
        os.write(terminal, keys)
        expect(terminal, answer)
    assert os.read(terminal, 1) == b"F"
    expect(terminal, b"NOT ")
    os.close(terminal)


main()
