#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""craft.py run|profile <SPEC >FILE: write markctl's inputs from their manuals.

It shares no code with markctl, so the tests also check what the manuals say.
"""
import json
import struct
import sys
import zlib

EVENTS = ["cpu", "alloc", "fault", "block", "held", "lock"]
PHASES = ["checked", "warm-up", "shutdown", "other-thread", "allowed"]
CONTEXTS = ["ordinary", "realtime", "scope"]
ACTIONS = [None, "free", "refused"]
KINDS = {"hole": 0, "thread": 2, "text": 3, "phase": 4, "mapping": 5, "tag": 6,
         "cut": 7, "code": 8, "address": 9, "kernel": 10, "carry": 0x80,
         "first": 0x81, "bytes": 0x82, "extent": 0x84, "future": 0xf0}


def number(table, key):
    """Numbers keys from 1, in the order in which they are first seen."""
    return table.setdefault(key, len(table) + 1)


def craft_run(spec):
    """SPEC is a description, with "frames" by name and each process's "events".

    A stack is "outer;inner". A name that is not in "frames" is a function of
    /opt/app. In a frame's texts, U+DC80 to U+DCFF stand for raw bytes.
    The file has SPEC's "version", or else 3 with loops and 1 without.
    """
    version = spec.pop("version", 3 if "loops" in spec else 1)
    known = spec.pop("frames", {})
    texts, frames, stacks, samples = {}, {}, {}, []

    def text(value):
        return 0 if value is None else number(texts, value)

    def stack(names):
        node = 0
        for name in filter(None, names.split(";")):
            node = number(stacks, (node, number(frames, name) - 1))
        return node

    def frame(name):
        it = known.get(name, {"function": name})
        offset = it.get("offset", 0x1000 + frames[name])
        return struct.pack(
            "<QQ5I4x", offset, it.get("entry", offset),
            text(it.get("function")), text(it.get("file")),
            text(it.get("object", "/opt/app")),
            it.get("line", 0), it.get("inlined", 0))

    def number_stacks(it):
        for key, value in it.items() if isinstance(it, dict) else enumerate(it):
            if isinstance(value, (dict, list)):
                number_stacks(value)
            elif key in ("stack", "other_stack") and isinstance(value, str):
                it[key] = stack(value)

    number_stacks(spec.get("loops") or [])
    for index, process in enumerate(spec["processes"]):
        process["full_stack"] = stack(process.get("full_stack", ""))
        for it in process.pop("events", []):
            samples.append(struct.pack(
                "<3Q4I4BI20xII4x",
                it["count"], it.get("bytes", 0),
                it.get("first_ns", 0), index, it.get("tid", 0),
                stack(it["stack"]), text(it.get("mapping")),
                EVENTS.index(it["event"]),
                PHASES.index(it.get("phase", "checked")),
                ACTIONS.index(it.get("action")),
                CONTEXTS.index(it.get("context", "ordinary")),
                it.get("role", 0), stack(it.get("other_stack", "")),
                it.get("other_role", 0))[:48 if version == 1 else 80])
    frame_part = b"".join(map(frame, frames))
    parts = [json.dumps(spec).encode(),
             b"".join(it.encode(errors="surrogateescape") + b"\0"
                      for it in texts),
             frame_part,
             b"".join(struct.pack("<II", *it) for it in stacks),
             b"".join(samples)]
    body = b"".join(parts)
    return struct.pack("<8sII5Q", b"MARKRUN\n", version, zlib.crc32(body),
                       *map(len, parts)) + body


def object_record(path, build_id="-", code_end="0"):
    build_id = bytes.fromhex(build_id.strip("-"))
    path = path.encode().ljust(len(path.encode()) // 8 * 8 + 8, b"\0")
    return struct.pack("<II3Q32s", 64 + len(path), len(build_id),
                       0, int(code_end, 0), 0, build_id) + path


def node_frames(step):
    kind, _, argument = step.partition("=")
    if kind == "text":
        raw = argument.encode()
        values = [int.from_bytes(raw[at:at + 7], "little")
                  for at in range(0, len(raw), 7)]
    else:
        shifts = {"thread": (0, 32, 40), "code": (40, 0)}.get(kind, (0,))
        values = [sum(int(it or "0", 0) << by
                      for it, by in zip(argument.split(","), shifts))]
    return [KINDS[kind] << 56 | value for value in values]


def craft_profile(lines):
    """Lines: "object PATH [BUILD_ID|- [END]]", "TREE COUNT KIND[=N,...]..."."""
    objects = b""
    trees = {name: ({}, {}) for name in ("cpu", "faults", "blocks")}
    for name, *words in map(str.split, lines):
        if name == "object":
            objects += object_record(*words)
            continue
        nodes, counts = trees[name]
        node = 0
        for frame in (it for step in words[1:] for it in node_frames(step)):
            added = number(nodes, (frame, node))
            node = added if frame >> 56 < KINDS["carry"] else node
        counts[node] = counts.get(node, 0) + int(words[0])
    parts = [objects] + [
        b"".join(struct.pack("<QII", *node, counts.get(index, 0))
                 for index, node in enumerate([(1 << 56 | 1, 0), *nodes]))
        for nodes, counts in trees.values()]
    return struct.pack("<8s4IQ16s4Q", b"MARKPROF", 1, 80, 4711, 1000, 10**9,
                       b"subject", *map(len, parts)) + b"".join(parts)


if sys.argv[1] == "run":
    sys.stdout.buffer.write(craft_run(json.load(sys.stdin)))
else:
    sys.stdout.buffer.write(craft_profile(sys.stdin))
