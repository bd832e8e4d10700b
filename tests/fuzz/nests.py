"""Programs of loop nests, written as lambdas or as plain loops, with near misses among them."""

from random import Random

HEAD = """#include <algorithm>
#include <cstdio>
#include <cstring>
#include <vector>
template <class T> T hidden(T value) { asm volatile("" : "+m"(value)); return value; }
template <class T> std::vector<T> filled(unsigned seed) {
  std::vector<T> values(1 << 16);
  for (T& value : values) value = T(int((seed = seed * 1664525 + 1013904223) >> 24) - 100) / T(4);
  return values;
}
template <class T> void show(int seed, const std::vector<T>& values) {
  unsigned long hash = 0, bits = 0;
  for (const T& value : values) std::memcpy(&bits, &value, sizeof value), hash = hash * 31 + bits;
  std::printf("seed %d: %lx\\n", seed, hash);
}
"""


def cell(random: Random) -> str:
    return random.choice(["i * n + j"] * 6 + ["j * m + i", "i * n + n - 1 - j", "(i * n + j) * 2"])


def near(random: Random, place: str) -> str:
    return random.choice([place] * 9 + [f"{place} + 1", f"{place} + n", "j * n + i", "i * n"])


def term(random: Random) -> str:
    left = random.choice(["a[i * d + k]"] * 3 + ["a[k * m + i]", "a[k]", "a[i * d + j + k]"])
    right = random.choice(["b[k * n + j]"] * 3 + ["b[j * d + k]"] * 2 + ["b[j]", "a[j * d + k]", "b[k]"])
    return random.choice([f"{left} * {right}"] * 3 + [f"{left} + {right}", f"scale * {left} - {right}"])


def update(random: Random, total: str) -> str:
    value = term(random)
    return random.choice(
        [f"{total} += {value};"] * 4
        + [f"{total} = std::min<T>({total}, {value});", f"if (a[i + k] > 0) {total} -= {value};"]
    )


def point(random: Random) -> str:
    place = cell(random)
    depth = random.choice(["k = 0; k < d; ++k"] * 4 + ["k = d - 1; k >= 0; --k", "k = i % 7; k < d; k += 2"])
    return random.choice(
        [
            f"T sum = 0; for (int {depth}) {update(random, 'sum')} c[{place}] = sum;",
            f"T sum = c[{near(random, place)}]; for (int {depth}) {update(random, 'sum')} c[{place}] = sum;",
            f"for (int {depth}) {update(random, f'c[{place}]')}",
            f"c[{place}] = a[j * m + i] + c[{near(random, place)}];",
            f"c[{place}] += e[j * m + i]; e[{near(random, 'j * m + i')}] += 1;",
        ]
    )


def columns(random: Random) -> str:
    span = random.choice(
        ["j = 0; j < n; ++j"] * 5
        + ["j = 0; j <= i; ++j", "j = i + 1; j < n; ++j", "j = n - 1; j >= 0; --j", "j = 1; j < n; j += 2"]
    )
    return f"for ({random.choice(['int', 'int', 'long'])} {span})"


def nest(random: Random) -> tuple[str, str]:
    """Gives the number of steps, and the body for step `at`."""
    form = random.randrange(5)
    if form == 0:
        return "m * n - 3", f"const int i = at / n, j = at % n; {point(random)}"
    if form == 1:
        place, first = cell(random), columns(random)
        second = random.choice([first] * 4 + [columns(random)])
        inner = update(random, f"c[{near(random, place)}]")
        return "m", f"const int i = at; {first} c[{place}] *= 2; for (int k = 0; k < d; ++k) {second} {inner}"
    if form == 2:
        rows = "for (int i = at * 9; i < at * 9 + 9; ++i)"
        return "m / 9", f"{rows} {columns(random)} {{ {point(random)} }}"
    return "m", f"const int i = at; {columns(random)} {{ {point(random)} }}"


def flat_loop(random: Random) -> str:
    """A loop that carries variables, or may end early."""
    header = random.choice(
        [
            "int i = 0; i < many; ++i",
            "long i = many - 1; i >= 3; i -= 3",
            "unsigned i = 1; i <= unsigned(many); i += 2",
            "int i = 0; i < limit[0]; i++",
            "short i = 0; i != short(many); ++i",
        ]
    )
    statements = [
        "c[i] = a[i] + b[i + 1];",
        "c[i + 1] = c[i] / 2;",
        "if (a[i] > 3) continue;",
        "sum += long(a[i]);",
        "if (b[i] > 0) sum -= i;",
        "most = std::max(most, int(b[i]) + int(i));",
        "last = int(a[i]);",
        "if (a[i] < -20) last = int(i);",
        "seen = seen || a[i] == b[i];",
        "e[other] = a[i]; other += 2;",
        "total += a[i] / 3;",
        "limit[int(i) / 3000] -= 1;",
        "if (i > 2000 && a[i] == b[i]) { last = int(i); break; }",
        "e[i] = T(sum % 100);",
    ]
    body = " ".join(random.sample(statements, random.randint(1, 3)))
    return f"""long sum = 5; int most = -9, last = 7, other = 1; bool seen = false; T total = 1;
  const int many = hidden({random.randint(3000, 9000)}); std::vector<int> limit(hidden(9), many);
  for ({header}) {{ {body} }}
  show(seed, std::vector<long>{{sum, most, last, other, seen, limit[0]}}), show(seed, std::vector<T>{{total}});"""


def write_case(seed: int, as_loops: bool) -> str:
    random = Random(seed)
    kind = random.choice(["float", "float", "double", "int"])
    sizes = [random.choice([32, 48, 64, random.randint(17, 90)]) for _ in range(2)]
    steps, body = nest(random)
    if not as_loops:
        call = f"EACH({steps}, [&](int at) {{ {body} }});"
    elif seed % 2 == 0:
        call = f"for (int at = 0; at < {steps}; ++at) {{ {body} }}"
    else:
        call = flat_loop(random)
    return f"""[[gnu::noinline]] void case_{seed}(int seed) {{
  using T = {kind};
  const int m = hidden({min(sizes)}), n = hidden({max(sizes)}), d = hidden({random.choice([5, 40, 131, 300])});
  const T scale = hidden(T(3));
  const std::vector<T> a = filled<T>(1), b = filled<T>(2);
  std::vector<T> c = filled<T>(3), e = filled<T>(4);
  {call}
  show(seed, c), show(seed, e);
}}
"""


def write_program(seeds: range, as_loops: bool) -> str:
    each = """#ifndef REFERENCE
#include <lambdajit/algorithms/for_each_index.hpp>
#define EACH lambdajit::for_each_index
#else
#define EACH(count, ...) for (int step = 0; step < (count); ++step) (__VA_ARGS__)(step)
#endif
"""
    calls = " ".join(f"case_{seed}({seed});" for seed in seeds)
    cases = "".join(write_case(seed, as_loops) for seed in seeds)
    return f"{HEAD}{each}{cases}int main() {{ {calls} }}\n"
