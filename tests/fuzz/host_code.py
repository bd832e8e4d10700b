"""Standard programs with host code of every kind between their calls, and no fence."""

from random import Random

CALLS = [
    "add({x}, {k});",
    "add({x}, {k}); add({y}, 1);",
    "std::transform(PAR, {x}.begin(), {x}.end(), {y}.begin(), {y}.begin(), [](int a, int b) {{ return a ^ b; }});",
    "std::transform(PAR, {x}.begin(), {x}.end(), {y}.begin(), [&](int v) {{ return v % 1000 + amount; }});",
    "std::for_each(PAR, {x}.begin() + 5, {x}.begin() + {at}, [](int& v) {{ v = v / 2 + 1; }});",
    "std::fill(PAR, {x}.begin(), {x}.end(), {k});",
    "note(std::count_if(PAR, {x}.begin(), {x}.end(), [](int v) {{ return v % 3 == 0; }}));",
    "std::sort(PAR, {x}.begin() + 3, {x}.end());",
    "note(std::copy_if(PAR, {x}.begin(), {x}.end(), {y}.begin(), [](int v) {{ return v % 3 != 0; }}) - {y}.begin());",
    "std::transform(PAR, {x}.begin(), {x}.end(), {x}.begin(), [from = {y}.data()](int v) {{ return from[v & 1023] + 1; }});",
    "add_with_fences({x}, {k});",
    "add_without_fences({x}, add);",
]

HOST_CODE = [
    "note({x}[{at}]);",
    "{x}[{at}] = {k};",
    "amount += {k};",
    "{{ static const int first = {x}[{at}]; note(first); }}",
    "{{ std::string s(size, 'a'), t; shout(s); t = s; shout(s); s.append(t.data() + 1, hidden(9)); note(s[{at}] + s.back()); }}",
    "{x}.swap({y});",
    "note(hidden({x}.data() + 3)[{at}]);",
    "for (int i = 2; i < {at}; i += hidden(3)) note({x}[i]);",
    "for (int i = {at}, end = hidden(0); i > end; --i) {x}[i] += {y}[i + 1];",
    "for (int i = 0; i < hidden(9); ++i) note({x}[unsigned({y}[i]) % size]);",
    "std::memcpy(&{x}[1], &{y}[{at}], hidden(40));",
    "note(std::memcmp(&{x}[{at}], &{y}[0], hidden(16)) > 0);",
    "note(peek_with_fences(&{x}[{at}]));",
    "note(peek_without_fences(&{x}[{at}]));",
    "note(hidden(&peek_without_fences)(&{x}[{at}]));",
    "note(*static_cast<volatile int*>(&{x}[{at}]));",
    "note(__atomic_add_fetch(&{x}[{at}], 1, __ATOMIC_SEQ_CST));",
    "std::thread([&] {{ note({x}[{at}]); }}).join();",
    "through_pipe(&{x}[{at}], &{y}[{k}]);",
    "try {{ add({x}, 1); if (hidden(1)) throw 1; }} catch (int) {{ note({x}[{at}]); }}",
    "{{ Vector gone(size, 1); add(gone, {k}); }} {{ Vector reused(size, 2); note(peek_with_fences(&reused[{at}])); }}",
    "{{ int* raw = static_cast<int*>(calloc(size, 4)); add_raw(raw); free(raw); note(fresh_block()); }}",
    "{{ int local[size] = {{}}; add_raw(local); note(local[{at}]); }}",
    "{x}.resize(3 * size); {x}.resize(size); {x}.shrink_to_fit();",
    "note(std::chrono::steady_clock::now().time_since_epoch().count() > 0);",
    'std::printf("%d\\n", {x}[{at}]);',
    "std::cout << {x}[{at}] << '\\n';",
]


def write_case(seed: int) -> str:
    random = Random(seed)

    def statement(choices: list[str]) -> str:
        x, y = random.sample(["a", "b", "c"], 2)
        return random.choice(choices).format(x=x, y=y, k=random.randint(1, 99), at=random.randint(9, 1400))

    lines = [statement(CALLS if random.random() < 0.55 else HOST_CODE) for _ in range(12)]
    body = "\n    ".join(lines)
    return f"""[[gnu::noinline]] void case_{seed}(Vector& a, Vector& b, Vector& c) {{
  int amount = 1;
  for (int round = 0, rounds = hidden(2); round < rounds; ++round) {{
    {body}
  }}
}}
"""


def write_program(seeds: range) -> str:
    calls = " ".join(f"run_case({seed}, case_{seed});" for seed in seeds)
    cases = "".join(map(write_case, seeds))
    return f'#include "tests/fuzz/host_code.hpp"\n{cases}int main() {{ {calls} }}\n'
