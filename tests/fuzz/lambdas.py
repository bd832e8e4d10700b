"""Writes random expressions and statements over the members of `World`, free of undefined behaviour."""

import random
from collections.abc import Callable
from dataclasses import dataclass

TYPES = {"p": "u32", "l": "u64", "b": "u8", "f": "float", "d": "double"}
FIRST_SEED_OF_HABITS = 1_000_000
CONTAINERS = {"appended", "rows", "links", "targets", "peek"}  # Always reached through `w`.


@dataclass(frozen=True)
class Index:
    """An `int` expression and the least and greatest value that it can have."""

    text: str
    low: int
    high: int


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.most_elements, self.reach = (20_000, 60_000) if self.chance(0.06) else (200, 2_000)
        self.letters = self.random.choice(["p", "p", "pl", "pb", "pf", "pf", "pfd", "plbfd"])
        self.has_callees = self.chance(0.1)
        self.has_region = self.chance(0.1)
        self.has_only_habits = seed >= FIRST_SEED_OF_HABITS
        self.names = {"n"}
        self.uses_maths_library = False
        self.prefix = ""
        # What the lambda being written can see.
        self.step: Index | None = None
        self.counters: list[Index] = []
        self.coordinates: list[Index] = []
        self.place_in_grid = ""
        self.integers: list[str] = []
        self.floats: list[str] = []
        self.unreadable = ""

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *choices: Callable[[], str]) -> str:
        return self.random.choice(choices)()

    def use(self, name: str) -> str:
        self.names.add(name)
        if name in CONTAINERS:
            return f"w.{name}"
        return name if name == "global" else self.prefix + name

    def pointer(self, letters: str, numbers: str = "0011223") -> str:
        usable = [letter for letter in letters if letter in self.letters]
        while (name := self.random.choice(usable) + self.random.choice(numbers)) == self.unreadable:
            pass
        return name

    def parameter(self, *names: str) -> Index:
        most = self.most_elements
        bounds = {"a": (-3, 3), "b": (-3, 3), "c": (1, 8), "m": (1, 40), "mask": (0, 63)}
        name = self.random.choice(names)
        return Index(self.use(name), *bounds.get(name, (0, most)))

    def constant(self) -> Index:
        value = self.random.choice([1, 1, 2, 2, 3, 4, -1, 7])
        return Index(f"({value})", value, value)

    def combined(self, x: Index, operator: str, y: Index) -> Index:
        ends = [(p, q) for p in (x.low, x.high) for q in (y.low, y.high)]
        values = [p + q if operator == "+" else p - q if operator == "-" else p * q for p, q in ends]
        return Index(f"({x.text} {operator} {y.text})", min(values), max(values))

    def any_index(self, depth: int) -> Index:
        base = self.step or Index("0", 0, 0)
        if depth == 0:
            return self.random.choice([base, base, *self.counters, *self.coordinates])
        x = self.any_index(depth - 1)
        size = max(-x.low, x.high)
        match self.random.randrange(15):
            case 0 | 1:
                return self.combined(x, self.random.choice("+-"), self.parameter("a", "b", "k", "n"))
            case 2:
                return self.combined(x, "+", self.constant())
            case 3:
                return self.combined(
                    x, "*", self.parameter("a", "c") if self.chance(0.6) else self.constant()
                )
            case 4:
                return self.combined(self.parameter("n", "k"), "-", x)
            case 5:
                return self.combined(x, "+", self.any_index(depth - 1))
            case 6:
                return Index(f"({x.text} {self.random.choice('/%')} {self.use('m')})", -size, size)
            case 7:
                m = self.use("m")
                row = self.combined(Index(f"({x.text} / {m} * {m})", -size, size), "+", self.parameter("a"))
                return self.combined(row, "+", Index(f"({x.text} % {m})", -40, 40))
            case 8:
                narrow, low, high = self.random.choice([("u8", 0, 255), ("std::int8_t", -128, 127)])
                return Index(f"int({narrow}({x.text} + {self.parameter('k', 'c').text}))", low, high)
            case 9:
                return Index(f"int((u32({x.text}) + {self.use('s')}) % 257U)", 0, 256)
            case 10:
                operation = self.random.choice(["^ 1", "| 1", "& ~1", ">> 1", f"& {self.use('mask')}"])
                return Index(f"({x.text} {operation})", min(x.low - 1, 0), max(x.high + 1, 63))
            case 11:
                y = self.parameter("n", "k") if self.chance(0.7) else Index("0", 0, 0)
                function = self.random.choice(["min", "max"])
                return Index(f"std::{function}({x.text}, {y.text})", min(x.low, y.low), max(x.high, y.high))
            case 12:
                y = self.any_index(depth - 1)
                text = f"({self.condition(0)} ? {x.text} : {y.text})"
                return Index(text, min(x.low, y.low), max(x.high, y.high))
            case 13:
                return Index(f"int({self.integer(1)} & u32({self.use('mask')}))", 0, 63)
        wrapped = self.combined(x, "-", self.parameter("k"))
        return Index(f"int(u32({x.text}) + (0U - u32({self.use('k')})))", wrapped.low, wrapped.high)

    def lay_out_grid(self, step: Index) -> None:
        """Takes the step for a flat index. Whether its rows overlap depends on `a`."""
        m, a, b, c, n = map(self.use, "mabcn")
        x = self.random.choice([step.text, step.text, f"({step.text} + {c})"])
        row = f"({x} / {m})"
        column = self.random.choice([f"({x} % {m})", f"({x} - {row} * {m})", f"int(u32({x}) % u32({m}))"])
        self.coordinates += [Index(row, 0, step.high + 8), Index(column, 0, 39)]
        self.integers += [f"u32{row}", f"u32({column})"]
        self.place_in_grid = self.random.choice(
            [
                f"{row} * ({m} + {a}) + {column}",
                f"({row} + {b}) * ({m} + {a}) + {column}",
                f"{column} * ({n} / {m} + {a}) + {row}",
                f"{row} / {c} * ({m} * {c} + {a}) + {row} % {c} * {m} + {column}",
                f"({x} >> 3) * (8 + {a}) + ({x} & 7)",
            ]
        )

    def index(self, plain: float) -> str:
        if self.place_in_grid and self.chance(0.8):
            return self.place_in_grid + self.random.choice(["", "", "", " + 1", f" - {self.use('m')}"])
        if self.step and self.chance(0.9 if self.has_region else plain):
            if self.counters and self.reach >= 9 * self.step.high:
                i, j, c = self.step.text, self.counters[-1].text, self.use("c")
                return self.random.choice([f"{i} * {c} + {j}", f"{j} * {self.use('n')} + {i}", i])
            return self.step.text
        while True:
            index = self.any_index(self.random.choice([0, 1, 1, 1, 2, 2, 3]))
            if max(-index.low, index.high) <= self.reach:
                return index.text

    def element(self, letters: str, plain: float = 0.45) -> str:
        name = self.use(self.pointer(letters))
        if self.chance(0.05) and "p" in letters:
            either = f"{self.use(self.pointer('p'))} : {self.use(self.pointer('p'))}"
            name = f"({self.condition(0)} ? {either})"
        return f"{name}[{self.index(plain)}]"

    def condition(self, depth: int) -> str:
        comparison = self.random.choice(["<", "<=", ">", ">=", "==", "!="])
        roll = self.random.random()
        if roll < 0.1:
            return self.use("flag")
        if roll < 0.5 and self.step:
            index = self.any_index(depth)
            return f"({index.text} {comparison} {self.parameter('k', 'n', 'c').text})"
        if roll < 0.6 and "f" in self.letters:
            return f"({self.floating(depth)} {comparison} {self.floating(0)})"
        if roll < 0.7 and depth > 0:
            return f"({self.condition(depth - 1)} {self.random.choice(['&&', '||'])} {self.condition(0)})"
        return f"(({self.integer(depth)} & 15U) {comparison} u32({self.parameter('c').text}))"

    def integer(self, depth: int) -> str:
        """An expression of type u32."""
        if depth == 0:
            if self.integers and self.chance(0.55):
                return self.random.choice(self.integers)
            return self.pick(
                lambda: f"u32({self.use(self.pointer('plb'))}[{self.step.text if self.step else 0}])",
                lambda: f"u32({self.parameter('a', 'm', 'k').text})",
                lambda: self.use(self.random.choice(["s", "s", "global"])),
                lambda: f"(*{self.use('ref')})",
                lambda: f"{self.random.choice([1, 3, 255, 0x9E3779B9])}U",
            )

        def x() -> str:
            return self.integer(depth - 1)

        def binary() -> str:
            return f"({x()} {self.random.choice('+-*^&|+')} {x()})"

        if self.has_callees and self.chance(0.4):
            return self.pick(
                lambda: f"{self.use('callee')}({x()}, {x()})",
                lambda: f"(*{self.use('wrapped')})({x()})",
                lambda: f"{self.use('shape')}->of({x()})",
                lambda: f"{self.use('shapes')}[{x()} & 3U]->of({x()})",
            )
        return self.pick(
            *[binary] * 3,
            *[lambda: f"u32({self.element('plb')})"] * 3,
            lambda: f"({x()} {self.random.choice('/%')} u32({self.use('m')}))",
            lambda: f"u32(int({x()}) {self.random.choice('/%')} {self.use('m')})",
            lambda: f"({x()} {self.random.choice(['<<', '>>'])} {self.use('c')})",
            lambda: f"({self.condition(depth - 1)} ? {x()} : {x()})",
            lambda: f"{self.random.choice(['mix', 'std::min<u32>', 'std::max<u32>'])}({x()}, {x()})",
            lambda: f"{self.use('table')}[{x()} % {self.use('table')}.size()]",
            lambda: f"{self.use('vector')}[{x()} & 63U]" if self.prefix else x(),
            lambda: f"to_integer({self.floating(depth - 1)})" if "f" in self.letters else x(),
        )

    def floating(self, depth: int) -> str:
        if depth == 0:
            if self.floats and self.chance(0.5):
                return self.random.choice(self.floats)
            return self.pick(
                lambda: self.use(self.random.choice("fg")),
                lambda: f"{self.use('weights')}[{self.random.randrange(8)}]",
                lambda: f"{self.use(self.pointer('fd'))}[{self.step.text if self.step else 0}]",
                lambda: self.random.choice(["0.1F", "3.0F", "-0.0F"]),
            )

        def x() -> str:
            return self.floating(depth - 1)

        def library() -> str:
            self.uses_maths_library = True
            return self.pick(lambda: f"std::sin({x()})", lambda: f"std::pow({x()}, {self.use('f')})")

        return self.pick(
            *[lambda: f"({x()} {self.random.choice('+-*/')} {x()})"] * 3,
            *[lambda: self.element("fd")] * 2,
            lambda: f"({x()} * {x()} + {x()})",
            lambda: f"std::{self.random.choice(['sqrt', 'fabs', 'floor'])}({x()})",
            lambda: f"float({self.integer(depth - 1)})",
            lambda: f"({self.condition(depth - 1)} ? {x()} : {x()})",
            lambda: library() if self.chance(0.3) else x(),
        )

    def value(self, letter: str, depth: int = 2) -> str:
        return f"{TYPES[letter]}({self.floating(depth) if letter in 'fd' else self.integer(depth)})"

    def best_so_far(self, name: str) -> str:
        """Declares an index that a loop sometimes assigns."""
        first = self.any_index(0) if self.chance(0.5) else self.parameter("b")
        entry = first

        def assign(_: str) -> str:
            nonlocal entry
            entry = self.combined(self.counters[-1], "+", self.any_index(0))
            return f"if ({self.condition(1)}) {name} = {entry.text};"

        text = f"int {name} = {first.text};" + self.loop(assign)
        self.integers.append(f"u32({name})")
        self.coordinates.append(Index(name, min(first.low, entry.low), max(first.high, entry.high)))
        return text

    def local(self) -> str:
        """Declares a variable, perhaps computed by a loop, which later expressions may use."""
        name = f"v{len(self.integers) + len(self.floats)}"
        if "f" in self.letters and self.chance(0.4):
            text = f"float {name} = {self.value('f', 1)};"
            self.floats.append(name)
            if self.chance(0.5):
                text += self.loop(
                    lambda j: f"{name} += {self.use('weights')}[{j} & 7] * {self.value('f', 1)};"
                )
            return text
        if self.chance(0.1):
            self.integers.append(name)
            return f"static const u32 {name} = mix(3U, {self.random.randrange(99)}U);"
        if self.chance(0.15):  # The same for every element, and chosen by a branch.
            self.integers.append(f"u32({name})")
            self.coordinates.append(Index(name, -3, self.most_elements))
            quotient = f"{self.use('k')} / {self.use('m')}"
            return f"int {name} = {self.use('b')}; if ({self.use('flag')}) {name} = {quotient};"
        if self.chance(0.15):
            return self.best_so_far(name)
        text = f"u32 {name} = {self.integer(1)};"
        self.integers.append(name)
        return text + self.pick(
            lambda: "",
            lambda: self.loop(lambda _: f"{name} = {name} * 3U + {self.integer(1)};"),
            lambda: f" for (u32 t : {self.use('table')}) {name} = mix({name}, t);",
            lambda: f" for (u32 t = {self.integer(0)} & 31U; t > 1; t = t % 2 ? t - 3 : t / 2) {name} += t;",
        )

    def loop(self, body: Callable[[str], str]) -> str:
        j, c = f"j{len(self.counters)}", self.use("c")
        head = self.random.choice(
            [f"int {j} = 0; {j} < {c}; ++{j}"] * 3
            + [f"int {j} = 0; {j} <= {c}; ++{j}", f"int {j} = {c} - 1; {j} >= 0; {j} -= 2"]
        )
        self.counters.append(Index(j, 0, 8))
        leave = f"if ({self.condition(0)}) {self.random.choice(['break', 'continue'])}; "
        text = f" for ({head}) {{ {leave if self.chance(0.25) else ''}{body(j)} }}"
        self.counters.pop()
        return text

    def extreme(self) -> str:
        cell = f"*{self.use('sum')}"
        x = self.random.choice(["std::fabs({})", "std::fabs({})", "{}"]).format(self.value("f", 1))
        function = self.random.choice(["std::min", "std::max"])
        return self.random.choice(
            [
                f"{cell} = {function}({cell}, {x});",
                f"{cell} = {function}({x}, {cell});",
                f"{{ float e = {x}; if (e {self.random.choice(['<', '>', '>='])} {cell}) {cell} = e; }}",
            ]
        )

    def side_effect(self) -> str:
        cell, x = f"*{self.use('cell')}", self.integer(1)
        return self.pick(
            *[lambda: f"{cell} {self.random.choice('+^|&-*')}= {x};"] * 3,
            lambda: f"{cell} = std::{self.random.choice(['min', 'max'])}<u32>({cell}, {x});",
            lambda: f"if ({self.condition(1)}) {cell} = {self.random.choice(['1U', x])};",
            lambda: f"{cell} = {cell} * 3U + {x};",
            lambda: f"*{self.use('total')} += {x};",
            lambda: f"{self.use('global')} += {x};",
            lambda: f"*{self.use('sum')} += {self.value('f', 1)};" if "f" in self.letters else f"++{cell};",
            lambda: self.extreme() if "f" in self.letters else f"--{cell};",
            lambda: (
                f"if ({self.condition(1)}) *{self.use('found')} = {self.random.choice(['true', 'false'])};"
            ),
            lambda: f"*{self.use('found')} {self.random.choice('|&^')}= {self.condition(1)};",
            lambda: f"if ({x} % 61U == 7U) throw 1;",
        )

    def store(self) -> str:
        letter = self.random.choice(self.letters)
        if self.prefix and self.step and self.chance(0.08):
            return f"{self.use('vector')}[{self.step.text}] = {self.integer(2)};"
        if self.has_callees and self.chance(0.3):
            return (
                f"{self.use('action')}(&{self.use(self.pointer('p'))}[{self.index(0.8)}], {self.integer(1)});"
            )
        target = f"{self.use(self.pointer(letter, '0123'))}[{self.index(0.6)}]"
        return f"{target} {self.random.choice(['=', '=', '+='])} {self.value(letter)};"

    def update_record(self) -> str:
        """Straight code on the fields of the step's own record, through two pointers. Its order matters."""
        fields = self.random.choice([2, 2, 3, 4])

        def field() -> str:
            name = self.use(self.random.choice(["p0", "twin", "p0", "twin", "p3"]))
            return f"{name}[{fields}L * i + {self.random.randrange(fields)}]"

        count = self.random.choice([2, 2, 3, 4])
        return " ".join(f"{field()} = {field()} * 3U + u32(i);" for _ in range(count))

    def row(self) -> str:
        which = self.random.choice(["i"] * 6 + ["i + 1", "i / 2"])
        return f"{self.use('rows')}[{which}]"

    def habit(self) -> str:
        """A scatter, an append, a check or a use of owned storage, or a near miss of one. Its step is `i`."""

        def entry() -> str:
            return (
                f"{self.use(self.pointer('p', '0033'))}[{self.integer(1)} & {self.random.choice([3, 15])}U]"
            )

        def own() -> str:
            return f"{self.use(self.random.choice(['p0', 'p0', 'twin', 'p3']))}[i]"

        def value() -> str:
            return self.pick(
                *[lambda: self.integer(1)] * 4,
                lambda: f"(*{self.use('links')}[i] + 1U)",
                lambda: self.pick(entry, own),
                lambda: self.pick(
                    lambda: f"{self.use('appended')}.back()", lambda: f"u32({self.use('appended')}.size())"
                ),
            )

        def extreme() -> str:
            function = self.random.choice(["min<u32>", "max<u32>", "min<int>", "max<int>"])
            return f"{{ u32 x = {value()}; u32& e = {entry()}; e = u32(std::{function}(+e, +x)); }}"

        text = self.pick(
            *[lambda: f"{{ u32 x = {value()}; {entry()} {self.random.choice('++-^|&')}= x; }}"] * 3,
            extreme,
            lambda: f"{entry()} = {value()};",
            *[lambda: f"{own()} = {value()};"] * 3,
            *[lambda: f"{self.use('appended')}.push_back(+{value()});"] * 2,
            *[lambda: f"if ({value()} % 251U == 7U) throw 1;"] * 2,
            lambda: (
                f"{{ u32* t = {self.use('targets')}[i]; for (int j = 0; j < {self.use('c')}; ++j) *t = *t * 3U + {value()}; }}"
            ),
            lambda: f"for (u32& x : {self.row()}) x = x * 3U + *{self.use('peek')};",
            lambda: (
                f"{{ u32 s = 1; for (u32 x : {self.row()}) s += x; for (u32& x : {self.row()}) x ^= s; }}"
            ),
        )
        return f"if ({self.condition(1)}) {{ {text} }}" if self.chance(0.3) else text

    def statement(self, depth: int) -> str:
        roll = self.random.random() if depth > 0 else self.random.uniform(0.35, 1)
        if roll < 0.2:
            otherwise = f" else {{ {self.statement(depth - 1)} }}" if self.chance(0.4) else ""
            return f"if ({self.condition(1)}) {{ {self.statement(depth - 1)} }}{otherwise}"
        if roll < 0.35:
            return self.loop(lambda _: self.statement(depth - 1))
        return self.side_effect() if roll < 0.45 else self.store()
