# SPDX-License-Identifier: GPL-2.0-only
"""generate.py SEED DIRECTORY: write twin.c and twin.adb.

The twins declare the same random types, draw the same random values from SEED,
and print every attribute, result and byte. Their output must be the same.
"""
import random
import subprocess
import sys
from collections import namedtuple
from fractions import Fraction
from pathlib import Path

ROUNDS = 40
ORDERS = {
    "MARK_LOW_ORDER_FIRST": "System.Low_Order_First",
    "MARK_HIGH_ORDER_FIRST": "System.High_Order_First",
}

# `draw` makes a random value, and `number` turns the value {} into an integer.
# Each is a pair: C's text and Ada's. `size` is C's, at most.
Type = namedtuple("Type", "c ada size draw number")


class Twins:
    def __init__(self):
        self.types, self.steps = ([], []), ([], [])

    def declare(self, c, ada):
        self.types[0].append(c)
        self.types[1].append(ada)

    def do(self, c, ada):
        self.steps[0].append(c)
        self.steps[1].append(ada)

    def show(self, label, c, ada):
        """Prints an integer, or that computing it raised."""
        self.do(f'SHOW("{label}", {c});',
                f'begin Show ("{label}", Wide ({ada})); exception '
                f'when Constraint_Error => Refused ("{label}"); end;')

    def begin(self, count, c="", ada=""):
        self.do(f"for (volatile int i = 0; i < {count}; i++) {{ {c}",
                f"for I in 0 .. {count} - 1 loop declare {ada} begin")

    def end(self):
        self.do("}", "end; end loop;")

    def write(self, seed, directory):
        c_types, ada_types = ("\n".join(side) for side in self.types)
        c_steps, ada_steps = ("\n".join(side) for side in self.steps)
        (directory / "twin.c").write_text(
            f'#include "twin.h"\n{c_types}\n'
            f"int main(void) {{ state = {seed};\n{c_steps}\n}}\n")
        (directory / "twin.adb").write_text(
            "pragma No_Component_Reordering;\n"
            "with System; with Interfaces; with Support; use Support;\n"
            f"procedure Twin is\n{ada_types}\n"
            f"begin Seed ({seed});\n{ada_steps}\nend Twin;\n")


def bits_for(first, last):
    if first >= 0:
        return last.bit_length()
    return 1 + max(~first, last).bit_length()


def c_integer(n):
    return f"({n + 1}LL - 1)" if n < 0 else f"{n}ULL"


def integer(c, ada, first, last, size):
    draw = (f"draw({c_integer(first)}, {c_integer(last)})",
            f"{ada} (Draw ({first}, {last}))")
    return Type(c, ada, size, draw, ("{}", "{}"))


def declare_range(name, bits, sized=False):
    if rng.random() < 0.5:
        last = rng.randint(2 ** (bits - 1), 2 ** bits - 1)
        first = rng.choice([0, rng.randint(0, last - 1)])
    else:
        first = -rng.randint(2 ** bits // 4 + 1, 2 ** (bits - 1))
        last = rng.randint(first + 1, 2 ** (bits - 1) - 1)
    size = rng.randint(bits, min(bits + 5, 64)) if sized else bits
    bounds = f"{c_integer(first)}, {c_integer(last)}"
    out.declare(f"MARK_SIZED_RANGE({name}, {bounds}, {size});" if sized else
                f"MARK_RANGE({name}, {bounds});",
                f"type {name} is range {first} .. {last}" +
                (f" with Size => {size};" if sized else ";"))
    for attribute in "size", "first", "last":
        out.show(f"{name} {attribute}", f"{name}_{attribute}",
                 f"{name}'{attribute}")
    return integer(name, name, first, last, size)


def declare_enum(name, signed):
    reach = rng.choice([4, 20, 300, 2 ** 31 - 1])
    values = sorted(rng.sample(range(-reach * signed, reach + 1),
                               rng.randint(2, 5)))
    names = [f"{name}_{n}{'X' * rng.randint(0, 6)}".upper()
             for n in range(len(values))]
    entries = " ".join(f"X({n}, {v})" for n, v in zip(names, values))
    out.declare(f"#define {name}_list(X) {entries}\n"
                f"MARK_ENUM({name}, {name}_list);",
                f"type {name} is ({', '.join(names)});\n"
                f"for {name} use {tuple(values)};")
    rep = f"{name}'Enum_Rep"
    for attribute in "size", "width":
        out.show(f"{name} {attribute}", f"{name}_{attribute}",
                 f"{name}'{attribute}")
    for end in "first", "last":
        out.show(f"{name} {end}", f"{name}_{end}", f"{rep} ({name}'{end})")
    out.begin(len(values) + 1)
    c, ada = f"{name}_from_pos(i)", f"{name}'Val (I)"
    out.show(f"{name} val", c, f"{rep} ({ada})")
    out.show(f"{name} pos", f"{name}_pos({c})", f"{name}'Pos ({ada})")
    out.show(f"{name} image", f"hash({name}_image({c}))",
             f"Hash ({name}'Image ({ada}))")
    out.end()
    # Not past the ends, where GNAT 12 can miss the check that Ada asks for.
    out.begin(len(values) - 1)
    for step, start in ("succ", 0), ("pred", 1):
        out.show(f"{name} {step}",
                 f"{name}_{step}({name}_from_pos(i + {start}))",
                 f"{rep} ({name}'{step} ({name}'Val (I + {start})))")
    out.end()
    for text in f"  {names[0].lower()} ", names[-1][:-1], names[1] + " X":
        out.show(f"{name} parse", f'{name}_parse("{text}")',
                 f'{rep} ({name}\'Value ("{text}"))')
    last = len(values) - 1
    return Type(name, name, bits_for(values[0], values[-1]),
                (f"{name}_from_pos(draw(0, {last}))",
                 f"{name}'Val (Draw (0, {last}))"), ("{}", rep + " ({})"))


def random_fixed_clause(name):
    """Declares a type, and returns its Small and its range."""
    delta = rng.choice(["0.1", "0.01", "0.125", "0.003", "1.0", "5.0",
                        "1.0e-6"])
    small = Fraction(2) ** 10
    while small > Fraction(delta):
        small /= 2
    chosen = rng.random() < 0.5
    if chosen:
        small = Fraction(delta) * Fraction(rng.choice(["1", "1/3", "3/4"]))
    if not chosen and rng.random() < 0.6:
        # Bounds at the edge of a machine integer, as in Q15.
        edge = 2 ** rng.choice([7, 8, 15, 16, 31, 32])
        first = rng.choice([0, -3, -edge, -edge - 1, -edge - 2]) * small
        last = rng.choice([3, edge - 1, edge, edge, edge + 1]) * small
        first, last = (f"{float(bound):.30f}" for bound in (first, last))
    else:
        reach = float(delta) * rng.choice([100, 10 ** 4, 10 ** 9])
        first, last = (f"{bound:.7f}" for bound in sorted(
            [rng.uniform(-reach, reach / 4), rng.uniform(reach / 2, reach)]))
    c = f"{name}, {delta}, {first}, {last}"
    ada = f"type {name} is delta {delta} range {first} .. {last}"
    num, den = small.as_integer_ratio()
    out.declare(f"MARK_FIXED_SMALL({c}, {num}, {den});" if chosen else
                f"MARK_FIXED({c});",
                ada + (f" with Small => {num}.0 / {den}.0;" if chosen else ";"))
    return small, Fraction(first), Fraction(last)


def declare_fixed(name):
    small, first, last = random_fixed_clause(name)
    count = "Wide'Integer_Value ({})"
    ends = (f"{name}_first().count, {name}_last().count",
            ", ".join(count.format(f"{name}'{e}") for e in ("First", "Last")))
    draw = (f"{name}_from_count(draw({ends[0]}))",
            f"{name}'Fixed_Value (Draw ({ends[1]}))")

    def show(label, c, ada):
        out.show(f"{name} {label}", f"{name}_{c}.count",
                 count.format(f"{name}'({name} ({ada}))"))

    out.show(f"{name} size", f"{name}_size", f"{name}'Size")
    out.show(f"{name} small", f"double_bits({name}_small())",
             f"Bits (Long_Float ({name}'Small))")
    show("first", "first()", f"{name}'First")
    show("last", "last()", f"{name}'Last")
    out.begin(ROUNDS,
              f"struct {name} a = {draw[0]}, b = {draw[0]}; "
              "int n = draw(-9, 9); "
              f"double x = {name}_to_double(a) * (draw(0, 999999) / 786433.0);"
              "(void)x;",
              f"A : {name} := {draw[1]}; B : {name} := {draw[1]}; "
              "N : Integer := Integer (Draw (-9, 9)); "
              "X : Long_Float := Long_Float (A) * "
              "(Long_Float (Draw (0, 999999)) / 786433.0);")
    show("add", "add(a, b)", "A + B")
    show("sub", "sub(a, b)", "A - B")
    # Ada allows either neighbour. GNAT truncates, as we do, for these Smalls.
    if 1 in small.as_integer_ratio():
        show("mul", "mul(a, b)", "A * B")
        show("div", "div(a, b)", "A / B")
    show("times", "scale(a, n, 1)", "A * N")
    show("over", "scale(a, 1, n)", "A / N")
    # Here too. GNAT 12 takes the nearest, as we do, and GNAT 14 truncates.
    if subprocess.getoutput("gnatmake --version").startswith("GNATMAKE 12"):
        show("from double", "from_double(x)", "X")
    out.show(f"{name} to integer", f"{name}_to_integer(a)",
             "Long_Long_Integer (A)")
    out.end()
    size = bits_for(first // small, -(-last // small))
    return Type(name, name, size, draw, ("{}.count", count))


def aspects(order):
    return f"Scalar_Storage_Order => {ORDERS[order]}"


def begin_object(name):
    """Starts a loop with a zeroed object R, and its bytes."""
    out.show(f"{name} size", f"{name}_size", f"{name}'Size")
    out.begin(ROUNDS // 4, f"struct {name} r = {{}};",
              f"R : {name} with Volatile; Length : constant Natural := "
              f"({name}'Size + 7) / 8;")
    out.do("", "Clear (R'Address, Length);")


def dump(name):
    out.do(f'dump("{name}", r.bytes, sizeof(r));',
           f'Dump ("{name}", R\'Address, Length);')


def exercise_record(name, fields):
    begin_object(name)
    for field, kind in rng.sample(fields * 2, len(fields) * 2):
        out.do(f"{name}_set_{field}(&r, {kind.draw[0]});",
               f"R.{field} := {kind.draw[1]};")
    dump(name)
    for field, kind in fields:
        out.show(f"{name}.{field}",
                 kind.number[0].format(f"{name}_get_{field}(&r)"),
                 kind.number[1].format(f"R.{field}"))
        out.show(f"{name}.{field} offset", f"{name}_offset_{field}",
                 f"R.{field}'Position * 8 + R.{field}'First_Bit")
    out.end()


def record_text(name, order, fields):
    members = " ".join(f"{field} : {kind.ada};" for field, kind in fields)
    return (f"type {name} is record {members} end record with "
            f"Bit_Order => {ORDERS[order]}, {aspects(order)}")


def declare_record(name, order, kinds):
    fields, entries, clauses, offset = [], [], [], 0
    for n, kind in enumerate(kinds):
        is_float = kind in FLOATS
        offset += rng.choice([0, 0, 1, 6])
        offset += -offset % 8 if is_float else 0
        bits = min(kind.size + rng.choice([0, 0, 2]) * (not is_float), 64)
        position, first = divmod(offset, 8)
        last = first + bits - 1
        fields.append((f"f{n}", kind))
        entries.append(f"X(f{n}, {kind.c}, {position}, {first}, {last})")
        clauses.append(f"f{n} at {position} range {first} .. {last};")
        offset += bits
    size = offset + -offset % 8
    out.declare(f"#define {name}_list(X) {' '.join(entries)}\n"
                f"MARK_RECORD({name}, {name}_list, {size}, {order});",
                f"{record_text(name, order, fields)}, Size => {size};\n"
                f"for {name} use record {' '.join(clauses)} end record;")
    exercise_record(name, fields)


def declare_packed_record(name, order, kinds):
    fields = [(f"f{n}", kind) for n, kind in enumerate(kinds)]
    entries = " ".join(f"X({field}, {kind.c})" for field, kind in fields)
    out.declare(f"#define {name}_list(X) {entries}\n"
                f"MARK_PACKED_RECORD({name}, {name}_list, {order});",
                f"{record_text(name, order, fields)}, Pack;")
    exercise_record(name, fields)


def declare_array(name, order, kind):
    count = rng.choice([1, 3, 8, 21, 67])
    out.declare(f"MARK_PACKED_ARRAY({name}, {kind.c}, {count}, {order});",
                f"type {name} is array (0 .. {count - 1}) of {kind.ada} "
                f"with Pack, {aspects(order)};")
    out.show(f"{name} component", f"{name}_component_size",
             f"{name}'Component_Size")
    begin_object(name)
    out.begin(count * 2, f"int at = draw(0, {count - 1});",
              f"Index : Integer := Integer (Draw (0, {count - 1}));")
    out.do(f"{name}_set(&r, at, {kind.draw[0]});",
           f"R (Index) := {kind.draw[1]};")
    out.end()
    dump(name)
    # An element that was never set may be invalid, which Ada need not notice.
    out.begin(count)
    out.do(f"{name}_set(&r, i, {kind.draw[0]});", f"R (I) := {kind.draw[1]};")
    out.end()
    out.begin(count + 1)
    out.show(f"{name} element", kind.number[0].format(f"{name}_get(&r, i)"),
             kind.number[1].format("R (I)"))
    out.end()
    out.end()


BUILT_IN = [
    Type("bool", "Boolean", 1, ("draw(0, 1)", "Draw (0, 1) = 1"),
         ("{}", "Boolean'Pos ({})")),
    integer("uint16_t", "Interfaces.Unsigned_16", 0, 2 ** 16 - 1, 16),
    integer("uint64_t", "Interfaces.Unsigned_64", 0, 2 ** 64 - 1, 64),
    integer("int64_t", "Interfaces.Integer_64", -2 ** 63, 2 ** 63 - 1, 64),
]
FLOATS = [
    Type(c, ada, size, ("draw(-9999, 9999) / 7.0",
                        f"{ada} (Long_Float (Draw (-9999, 9999)) / 7.0)"),
         ("double_bits({})", "Bits (Long_Float ({}))"))
    for c, ada, size in [("float", "Float", 32), ("double", "Long_Float", 64)]
]

rng = random.Random(int(sys.argv[1]))
out = Twins()
narrow = [declare_range(f"range{bits}", bits) for bits in range(1, 33)]
others = [declare_range(f"long{n}", rng.randint(33, 63)) for n in range(3)]
others += [declare_range(f"sized{n}", rng.randint(1, 30), True)
           for n in range(3)]
named = [declare_enum(f"enum{n}", n % 2) for n in range(4)]
named += [declare_fixed(f"fixed{n}") for n in range(8)]
scalars = rng.sample(narrow, 8) + others + named + BUILT_IN
# No signed enumeration: GNAT 12 spills its sign over the next elements.
for n, kind in enumerate(narrow + [BUILT_IN[0], named[0], named[-1]]):
    declare_array(f"array{n}", rng.choice(list(ORDERS)), kind)
for n, order in enumerate(list(ORDERS) * 3):
    declare_record(f"record{n}", order,
                   rng.sample(scalars + FLOATS * 2, rng.randint(1, 7)))
    declare_packed_record(f"packed{n}", order,
                          rng.sample(scalars, rng.randint(1, 6)))
out.write(int(sys.argv[1]), Path(sys.argv[2]))
