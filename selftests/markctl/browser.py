#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""browser.py FILE STEP...: use a page in headless Chromium, as a person would.

Steps: "hover SELECTOR", "click SELECTOR", "type TEXT", "press KEY",
"window WIDTH HEIGHT light|dark [SCALE]", "print EXPRESSION" and "screenshot
FILE". Selectors and expressions are JavaScript, in which box(name) is the flame
graph's frame of that name. An error in the page's own script, or a request for
any other file, is a failure.
"""
import base64
import fcntl
import json
import os
import pathlib
import subprocess
import sys
import tempfile

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
--disable-background-networking --disable-component-update
--remote-debugging-pipe --window-size=1200,900""".split()
FLAGS += ["--host-resolver-rules=MAP * ~NOTFOUND"]
FLAGS += ["--no-sandbox"] if os.geteuid() == 0 else []
HELPERS = """
var box = name => [...document.querySelectorAll("#frames g")].find(
    it => it.firstChild.textContent.startsWith(name + "\\n"));
var pixels = name => box(name).children[1].getBoundingClientRect().width;
var shown = name => Math.round(pixels(name) / pixels("all") * 100);
var every = selector => [...document.querySelectorAll(selector)];
var element = id => document.getElementById(id);"""


class Browser:
    def __init__(self, home):
        theirs_in, ours_out = os.pipe()
        ours_in, theirs_out = os.pipe()

        def connect():
            ends = [fcntl.fcntl(it, fcntl.F_DUPFD, 10)
                    for it in (theirs_in, theirs_out)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        self.process = subprocess.Popen(
            ["chromium", *FLAGS, f"--user-data-dir={home}", "about:blank"],
            preexec_fn=connect, close_fds=False, stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": home})
        os.close(theirs_in)
        os.close(theirs_out)
        self.commands, self.replies = ours_out, ours_in
        self.pending, self.events, self.session = b"", [], {}

    def receive(self):
        while b"\0" not in self.pending:
            more = os.read(self.replies, 1 << 20)
            self.pending += more or sys.exit("Chromium has gone")
        message, self.pending = self.pending.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self.receive()):
            pass
        return reply["result"] if "result" in reply else sys.exit(str(reply))

    def seen(self, method):
        return [it["params"] for it in self.events
                if it.get("method") == method]

    def open(self, url):
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call(
            "Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network":
            self.call(domain + ".enable")
        self.call("Page.navigate", url=url)
        loaded = f"document.URL == {url!r} && document.readyState == 'complete'"
        while not self.evaluate(loaded):
            pass
        self.evaluate(HELPERS)

    def evaluate(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in reply:
            sys.exit(str(reply))
        return reply["result"].get("value")

    def mouse(self, selector, *types):
        self.evaluate(f"({selector}).scrollIntoView({{block: 'nearest'}})")
        box = self.evaluate(f"({selector}).getBoundingClientRect().toJSON()")
        for kind in types:
            self.call("Input.dispatchMouseEvent", type=kind, button="left",
                      clickCount=1, x=box["x"] + box["width"] / 2,
                      y=box["y"] + box["height"] / 2)

    def do_hover(self, selector):
        self.mouse(selector, "mouseMoved")

    def do_click(self, selector):
        self.mouse(selector, "mousePressed", "mouseReleased")

    def do_press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key,
                  text=key * (len(key) == 1))
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def do_type(self, text):
        for key in text:
            self.do_press(key)

    def do_window(self, words):
        width, height, scheme, scale = [*words.split(), 1][:4]
        self.call("Emulation.setDeviceMetricsOverride", width=int(width),
                  height=int(height), deviceScaleFactor=float(scale),
                  mobile=int(width) < 500)
        self.call("Emulation.setEmulatedMedia", features=[
            {"name": "prefers-color-scheme", "value": scheme}])
        self.call("Page.captureScreenshot")  # It waits for the next frame.

    def do_print(self, expression):
        print(self.evaluate(f"String({expression})"))

    def do_screenshot(self, path):
        picture = self.call("Page.captureScreenshot")
        pathlib.Path(path).write_bytes(base64.b64decode(picture["data"]))

    def close(self):
        os.close(self.commands)
        self.process.wait()


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
    browser = Browser(scratch)
    try:
        browser.open(pathlib.Path(sys.argv[1]).resolve().as_uri())
        for step in sys.argv[2:]:
            verb, argument = step.split(" ", 1)
            getattr(browser, "do_" + verb)(argument)
    finally:
        browser.close()
    faults = browser.seen("Runtime.exceptionThrown")
    faults += browser.seen("Network.requestWillBeSent")[1:]
    sys.exit(str(faults) if faults else 0)
