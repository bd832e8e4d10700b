"""Writes a chain of algorithm calls for each seed. Each call has one lambda."""

from collections.abc import Callable
from dataclasses import dataclass

from lambdas import CONTAINERS, TYPES, Index, Writer

HEADER = """#include <cmath>
#include <lambdajit/lambdajit.hpp>
#include "tests/fuzz/world.hpp"
namespace fuzz {
using at = lambdajit::counting_iterator<int>;
constexpr auto par = __pstl::execution::par;
constexpr auto par_unseq = __pstl::execution::par_unseq;
"""


@dataclass
class Call:
    algorithm: str
    arguments: str  # `fn` is the lambda.
    function: str
    result: str = ""  # Makes a number of what the algorithm gives, which is `r`.
    reference: str = ""  # By default, the standard algorithm.


class CaseWriter(Writer):
    """Under a policy, a lambda is independent by construction. With none, anything goes."""

    has_policy = False

    def function(self, parameters: str, body: Callable[[], str]) -> str:
        captures = self.random.choice(["=", "=", "&", "&w"])
        self.prefix = "w." if captures == "&w" else ""
        captures = "=, &w" if captures == "=" else captures
        text = " ".join(self.local() for _ in range(self.random.choice([0, 0, 1, 1, 2])))
        if not self.has_policy and self.chance(0.03):
            self.integers.append("state")
            text = f"state = state * 5U + 1U; {text} {body()}"
            return f"[{captures}, state = 1U]({parameters}) mutable {{ {text} }}"
        return f"[{captures}]({parameters}) {{ {text} {body()} }}"

    def of_element(self, letter: str, expression: Callable[[], str]) -> str:
        (self.floats if letter in "fd" else self.integers).append("x" if letter in "fdp" else "u32(x)")

        def body() -> str:
            effect = self.side_effect() if not self.has_policy and self.chance(0.1) else ""
            return f"{effect} return {expression()};"

        return self.function(f"{TYPES[letter]} x", body)

    def range(self, name: str) -> str:
        self.names.add(name)
        return f"w.{name}, w.{name} + w.n"

    def output(self, letter: str) -> str:
        """An array that nothing else in the call touches."""
        self.unreadable = self.pointer(letter, "34")
        self.names.add(self.unreadable)
        return f"w.{self.unreadable}"

    def indices(self) -> str:
        self.names.add("first")
        self.step = Index("i", 0, self.most_elements + 8)
        self.integers.append("u32(i)")
        return "at(w.first), at(w.first + w.n)"

    def for_each(self) -> Call:
        arguments = f"{self.indices()}, fn"
        if self.has_policy:
            letter = self.random.choice(self.letters)
            self.output(letter)

            def own_store() -> str:
                guard = f"if ({self.condition(1)}) " if self.chance(0.3) else ""
                return f"{guard}{self.use(self.unreadable)}[i] += {self.value(letter, 3)};"

            return Call("for_each", arguments, self.function("int i", own_store))

        def statements() -> str:
            if self.has_only_habits or self.chance(0.25):
                return " ".join(self.habit() for _ in range(self.random.choice([1, 1, 2, 2, 3])))
            if self.step and 9 * self.step.high <= self.reach:
                if self.chance(0.1):
                    return self.update_record()
                if self.chance(0.25):
                    self.lay_out_grid(self.step)
            return " ".join(self.statement(2) for _ in range(self.random.choice([1, 1, 1, 2, 2, 3])))

        return Call("for_each", arguments, self.function("int i", statements))

    def transform(self) -> Call:
        source, target = self.random.choice(self.letters), self.random.choice(self.letters)
        out = self.output(target) if self.has_policy else f"w.{self.use(self.pointer(target))}"
        inputs = self.range(self.pointer(source))
        function = self.of_element(source, lambda: self.value(target, 3))
        return Call("transform", f"{inputs}, {out}, fn", function)

    def stencil(self) -> Call:
        source, target = self.random.choice(self.letters), self.random.choice(self.letters)
        out = self.output(target)
        given = f"w.{self.use(self.pointer(source, '012'))}"
        self.names.add("m")

        def add_tap(down: object, right: object) -> None:
            tap = f"tap({down}, {right})"
            (self.floats if source in "fd" else self.integers).append(
                tap if source in "fd" else f"u32({tap})"
            )

        def body() -> str:
            if self.chance(0.3):
                add_tap(self.use("a"), self.use(self.random.choice("bc")))
            taps = " + ".join(f"{TYPES[target]}({tap})" for tap in self.integers[:4]) or "0"
            return f"return {TYPES[target]}({self.value(target, 3)} + {taps});"

        for _ in range(self.random.randint(1, 5)):
            add_tap(self.random.randint(-2, 2), self.random.randint(-3, 3))
        rule = self.random.choice(["clamp", "periodic", "mirror", "constant"])
        boundary = f"lambdajit::boundary::{rule}" + (f"({TYPES[source]}(5))" if rule == "constant" else "")
        shape = "w.n / (3 * w.m), 3 * w.m"
        arguments = f"lambdajit::grid({given}, {shape}), lambdajit::grid({out}, {shape}), {boundary}, fn"
        reference = f"plain_stencil({given}, {out}, {shape}, {rule}, fn)"
        return Call("stencil", arguments, self.function("auto tap", body), reference=reference)

    def operator(self, kind: str) -> str:
        associative = [f"std::{name}<{kind}>()" for name in ["plus", "plus", "bit_xor", "multiplies"]]
        associative.append(f"[]({kind} x, {kind} y) {{ return std::max(x, y); }}")
        in_order = [f"std::minus<{kind}>()", f"[]({kind} x, {kind} y) {{ return x * 3 + y; }}"]
        return self.random.choice(associative + ([] if self.has_policy else in_order))

    def reduce(self) -> Call:
        inputs = self.range(self.pointer("p"))
        if not self.has_policy and "f" in self.letters and self.chance(0.3):
            function = self.of_element("p", lambda: self.value("f"))
            return Call("transform_reduce", f"{inputs}, 0.5F, std::plus<>(), fn", function, "r")
        kind = self.random.choice(["u32", "u64"])
        function = self.of_element("p", lambda: self.integer(2))
        arguments = f"{inputs}, {kind}(5), {self.operator(kind)}, fn"
        return Call("transform_reduce", arguments, function, "r % 1000000007")

    def scan(self) -> Call:
        out = self.output("p")
        inputs = f"{out}, {out} + w.n" if self.chance(0.3) else self.range(self.pointer("p"))
        function = self.of_element("p", lambda: self.integer(2))
        if self.chance(0.5):
            return Call("transform_inclusive_scan", f"{inputs}, {out}, {self.operator('u32')}, fn", function)
        inputs = self.range(self.pointer("p"))  # libstdc++ 12 has this one wrong in place.
        return Call("transform_exclusive_scan", f"{inputs}, {out}, 9U, {self.operator('u32')}, fn", function)

    def test(self) -> Call:
        letter = self.random.choice(self.letters)
        out = self.output(letter)
        source = self.pointer(letter, "012")
        inputs = self.range(source)
        if not self.has_policy:
            self.unreadable = ""
        function = self.of_element(letter, lambda: self.condition(2))
        return self.random.choice(
            [
                Call("count_if", f"{inputs}, fn", function, "r"),
                Call("find_if", f"{inputs}, fn", function, f"r - w.{source}"),
                Call("copy_if", f"{inputs}, {out}, fn", function, f"r - {out}"),
                Call("remove_if", f"{out}, {out} + w.n, fn", function, f"r - {out}"),
            ]
        )

    def order(self) -> Call:
        letter = self.random.choice("pf" if "f" in self.letters and not self.has_policy else "p")
        out = self.output(letter)
        keys = ["{}", "({} & 7U)", "int({})", "({} % u32(m))", "std::int8_t({})", "mix({}, s)", "u64({}) * s"]
        key = self.random.choice(keys if letter == "p" else ["{}", "std::fabs({})", "-{}", "to_integer({})"])
        self.names |= {"m", "s"}
        kind, comparison = TYPES[letter], self.random.choice("<>")
        body = f"return {key.format('x')} {comparison} {key.format('y')};"
        function = f"[=]({kind} x, {kind} y) {{ {body} }}"
        arguments = f"{out}, {out} + w.n, fn"
        ties_cannot_show = letter == "p" and (not self.has_policy or key == "{}")
        return self.random.choice(
            [
                Call("min_element", arguments, function, f"r - {out}"),
                Call("max_element", arguments, function, f"r - {out}"),
                Call(
                    "minmax_element", arguments, function, f"(r.first - {out}) * 100000 + (r.second - {out})"
                ),
                Call("sort" if ties_cannot_show and self.chance(0.5) else "stable_sort", arguments, function),
            ]
        )

    def neighbours(self) -> Call:
        """`unique`, with an equivalence or a near miss of one, or `stable_partition`."""
        out = self.output("p")
        tests = ["x == y", "x == y", "(x & 1U) == (y & 1U)", "x + 1U >= y", "x / 4U == y / 4U + 1U"]
        function = f"[](u32 x, u32 y) {{ return {self.random.choice(tests)}; }}"
        if self.chance(0.7):
            return Call("unique", f"{out}, {out} + w.n, fn", function, f"r - {out}")
        function = self.of_element("p", lambda: self.condition(2))
        return Call("stable_partition", f"{out}, {out} + w.n, fn", function, f"r - {out}")

    def merge(self) -> Call:
        """The ranges may be out of order, and may overlap each other or the output."""
        first, second, out = (
            f"w.{self.use(self.pointer('p', numbers))}" for numbers in ("013", "124", "0234")
        )
        key = self.random.choice(["{}", "{}", "({} >> 2)", "int({})"])
        function = f"[](u32 x, u32 y) {{ return {key.format('x')} < {key.format('y')}; }}"
        ranges = [f"{start}, {start} + w.n / 2" for start in (first, second)]
        if self.chance(0.8):
            function += "".join(f"; std::stable_sort({ends}, fn)" for ends in ranges)
        name = self.random.choice(
            ["merge", "set_union", "set_intersection", "set_difference", "set_symmetric_difference"]
        )
        return Call(name, f"{', '.join(ranges)}, {out}, fn", function, f"r - {out}")

    def in_region(self, calls: str) -> str:
        self.prefix = ""
        if self.chance(0.4):
            array = f"w.{self.use(self.pointer('p', '0123'))}"
            span = f"{array}, {array} + w.n"
            calls += f"  lambdajit::discard({span}); lambdajit::fence({span}); std::fill({span}, 0U);\n"
        return f"  lambdajit::region([&] {{\n{calls}  }});\n"

    def call(self) -> str:
        self.step, self.integers, self.floats, self.unreadable, self.prefix = None, [], [], "", ""
        self.coordinates, self.place_in_grid = [], ""
        self.has_policy = self.chance(0.2)
        kinds = [self.for_each, self.transform, self.reduce, self.test, self.scan, self.order, self.stencil]
        weights = [35, 50, 12, 1, 1, 1, 20] if self.has_region else [62, 18, 7, 7, 3, 3, 5]
        if self.has_only_habits:
            self.has_policy, weights = False, [90, 0, 0, 0, 0, 10, 0]
            if not self.has_region:
                kinds, weights = [*kinds, self.neighbours, self.merge], [*weights, 6, 10]
        call = self.random.choices(kinds, weights)[0]()
        policy = self.random.choice(["par, ", "par_unseq, "]) if self.has_policy else ""
        theirs = call.reference or f"std::{call.algorithm}({call.arguments})"
        ours = f"lambdajit::{call.algorithm}({policy}{call.arguments})"
        if call.result:
            run = f"auto r = w.is_reference ? {theirs} : {ours}; w.results.push_back({call.result});"
        else:
            run = f"if (w.is_reference) {theirs}; else {ours};"
        return f"  {{ auto fn = {call.function};\n    {run} }}\n"


def write_case(seed: int) -> tuple[str, str]:
    """Gives the function and its entry in the table of cases."""
    writer = CaseWriter(seed)
    lengths = [2, 3, 4] if writer.has_region else [1, 1, 1, 2, 3]
    calls = [writer.call() for _ in range(writer.random.choice(lengths))]
    body = writer.in_region("".join(calls)) if writer.has_region else "".join(calls)
    names = sorted(writer.names)
    copies = "".join(
        f" auto {name} = w.{name};" for name in names if name not in {"global", "vector", *CONTAINERS}
    )
    function = f"static void case_{seed}(World& w) {{\n {copies}\n{body}}}\n"
    facts = [seed, len(calls), writer.most_elements, writer.reach, f'"{" ".join(names)}"']
    facts += [
        str(fact).lower() for fact in ("f" in writer.letters, writer.uses_maths_library, writer.has_region)
    ]
    return function, f"  {{case_{seed}, {', '.join(map(str, facts))}}},\n"


def write_program(seeds: range) -> str:
    functions, entries = zip(*map(write_case, seeds), strict=True)
    return f"{HEADER}{''.join(functions)}const std::vector<Case> cases = {{\n{''.join(entries)}}};\n}}\n"
