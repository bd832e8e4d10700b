"""Holds the documents to the code: every C++ example compiles, and every name, table row and link is there.

A hidden line above an example's fence says how to check it:
  <!-- given: int n = 0; -->       declarations that the example needs; it is compiled as a function's body
  <!-- stdpar: int n = 0; -->      the same, for one that needs --stdpar
  <!-- file: examples/x.cpp -->    the example is an excerpt of a file that the build compiles
"""

import os
import re
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))
INTERNALS = sorted(ROOT.glob("docs/internals/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL, *INTERNALS]
EXAMPLE = re.compile(
    r"^(?: *<!-- (given|stdpar|file): ([^\n]*) -->\n)? *```(?:cpp|c\+\+)\n(.*?)^ *```",
    re.MULTILINE | re.DOTALL,
)
HEADERS = "algorithm array cmath cstdint cstdio execution functional memory numeric span string tuple vector"


def examples():
    for page in PAGES:
        text = page.read_text()
        for match in EXAMPLE.finditer(text):
            line = text.count("\n", 0, match.start(3)) + 1
            yield page, line, match[1], match[2], textwrap.dedent(match[3])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Docs(unittest.TestCase):
    def test_examples_compile_and_link(self):
        self.build([example for example in examples() if example[2] not in {"file", "stdpar"}])

    def test_examples_of_unmodified_programs_compile_and_link(self):
        self.build([example for example in examples() if example[2] == "stdpar"], "--stdpar")

    def build(self, bodies, *flags):
        source = [f"#include <{name}>" for name in [*HEADERS.split(), "lambdajit/lambdajit.hpp"]]
        self.assertTrue(bodies)
        for number, (page, line, _, given, code) in enumerate(bodies):
            place = f'#line {line - 2} "{page.relative_to(ROOT)}"'
            source += [place, f"void example_{number}() {{ {given or ''} {{", "", code, "}}"]
        with tempfile.TemporaryDirectory() as folder:
            build = subprocess.run(
                [os.environ["DRIVER"], *flags, "-std=c++20", "-x", "c++", "-", "-o", f"{folder}/examples"],
                input="\n".join([*source, "int main() {}"]),
                capture_output=True,
                text=True,
                check=False,
            )
        self.assertEqual(build.returncode, 0, build.stderr)

    def test_excerpts_are_verbatim(self):
        for page, line, kind, name, code in examples():
            if kind == "file":
                with self.subTest(f"{page.name}:{line}"):
                    self.assertIn(" ".join(code.split()), " ".join((ROOT / name).read_text().split()))

    def test_links_lead_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(f"{page.relative_to(ROOT)}: {path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_an_index_lists_every_page(self):
        inner = ROOT / "docs/internals/README.md"
        for index, pages in ((ROOT / "README.md", [*MANUAL, inner]), (inner, INTERNALS)):
            for page in set(pages) - {index}:
                self.assertIn(f"({page.relative_to(index.parent)})", index.read_text())

    def test_the_tuning_page_lists_every_knob(self):
        known = re.findall(r'\{Knob::\w+, "(\w+)"', (ROOT / "runtime/model/bounds.cpp").read_text())
        cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/tuning.md").read_text(), re.MULTILINE)
        self.assertEqual(set(re.findall(r"\w+", " ".join(cells))), set(known))

    def test_the_reference_lists_the_runtimes_settings(self):
        known = re.findall(r'"(LAMBDAJIT_\w+)"', (ROOT / "runtime/model/settings.cpp").read_text())
        listed = re.findall(r"^\| `(LAMBDAJIT_\w+)`", (ROOT / "docs/reference.md").read_text(), re.MULTILINE)
        self.assertEqual(set(listed), set(known))


if __name__ == "__main__":
    unittest.main()
