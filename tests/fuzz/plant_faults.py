#!/usr/bin/env python3
"""Shows that the fuzzer can fail: plants one fault at a time in a copy of the runtime, and runs it."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Fault:
    name: str
    file: str
    right: str
    wrong: str


PROVE, RANGE, GUARD = "proof/prove.cpp", "proof/range.cpp", "proof/guard.cpp"
REMEDY, OWNERS, JOURNAL = "proof/remedy.cpp", "proof/owners.cpp", "device/cpu/journal.cpp"
FAULTS = [
    Fault(
        "different pointers never overlap",
        PROVE,
        "if (!print(other).is_known) return refuse",
        "if (write.base != access.base) return; if (!print(other).is_known) return refuse",
    ),
    Fault(
        "no conflict with earlier elements",
        PROVE,
        "if (least <= std::min<std::int64_t>(most, -1))",
        "if (false)",
    ),
    Fault("an access is one byte wide", PROVE, "b.offset + a.width - 1;", "b.offset;"),
    Fault(
        "different strides never meet",
        PROVE,
        "return may_meet ?",
        "return false ?",
    ),
    Fault(
        "no element writes a capture",
        PROVE,
        "if (!written.overlaps(address,",
        "if (true || !written.overlaps(address,",
    ),
    Fault("effects are ignored", PROVE, "evaluation_.reached_effect;", "absent;"),
    Fault("nothing reads a running total", PROVE, "return refuse({Obstacle::overlap, k, other});", "return;"),
    Fault("narrow integers never wrap", RANGE, "if (a.max - shift > high) return bounded(low, high);", ""),
    Fault("a remainder is its dividend", RANGE, "if (x.min >= 0 && x.max < y.min)", "if (x.min >= 0)"),
    Fault("a scan's operator is associative", "proof/whole_call.cpp", "summary.is_associative ||", "true ||"),
    Fault("constants are not guarded", GUARD, "demands.value_of(c.slot) == c.value", "true"),
    Fault("a table's contents are not guarded", GUARD, "now.bytes == table.bytes", "true"),
    Fault("aliasing is not guarded", GUARD, "(variant.isolated & ~verdict.isolated) == 0", "true"),
    Fault(
        "the mode is not guarded",
        GUARD,
        "variant.mode == demands.mode",
        "variant.mode.skeleton == demands.mode.skeleton",
    ),
    Fault("built code serves any order", GUARD, "order_holds &&", ""),
    Fault("no read meets a noted write", REMEDY, "|| may_collide(note.access, read.access)", ""),
    Fault("no step reads its own write", REMEDY, "read.follows_write ||", ""),
    Fault("all updates commute", REMEDY, "notes[a].kind == notes[b].kind &&", ""),
    Fault("no append reads its vector", REMEDY, "return meets_append(note, reach.span());", "return false;"),
    Fault("no noted write meets a capture", REMEDY, "return fence.overlaps(bytes);", "return false;"),
    Fault("a loose read meets nothing", JOURNAL, "+ 1, fence.size());", "+ 1, 0);"),
    Fault("a block that stops takes effect", JOURNAL, "takes_effect = !is_over_;", "takes_effect = true;"),
    Fault("steps have their own owners", OWNERS, "|| find_conflict(headers, others)", ""),
    Fault("nothing points into owned storage", OWNERS, "return !meets;", "return true;"),
    Fault("no two pointers share a target", OWNERS, "if (next.step != writes[kept].step) return false;", ""),
    Fault("any test is an equivalence", "proof/whole_call.cpp", "&& !summary.is_equivalence", "&& false"),
    Fault("a merge may work in place", "proof/whole_call.cpp", "if (store.writes() &&", "if (false &&"),
    Fault("ties cannot show", "proof/whole_call.cpp", "|| key.is_whole_value", "|| true"),
]


def build_with(fault: Fault, build: Path, folder: Path) -> None:
    source = ROOT / "runtime" / fault.file
    text = source.read_text()
    if text.count(fault.right) != 1:
        sys.exit(f"{source} no longer has exactly one `{fault.right}`")
    (folder / "faulty.cpp").write_text(text.replace(fault.right, fault.wrong))
    entries = json.loads((build / "compile_commands.json").read_text())
    words = shlex.split(next(entry["command"] for entry in entries if Path(entry["file"]) == source))
    faulty = str(folder / "faulty.o")
    subprocess.run([*words[: words.index("-o")], "-w", "-c", folder / "faulty.cpp", "-o", faulty], check=True)

    (folder / "lambdajit").symlink_to(build / "lib/lambdajit")  # The runtime looks beside itself.

    # The object takes the place of the archive's member.
    commands = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "lambdajit"], text=True)
    link = next(line for line in commands.splitlines() if "-o lib/liblambdajit.so.1 " in line)
    library = shlex.join([str(folder / "liblambdajit.so.1"), faulty])
    subprocess.run(
        link.replace("-o lib/liblambdajit.so.1", f"-o {library}"), shell=True, cwd=build, check=True
    )


def lambdas_until_caught(programs: list[Path], folder: Path) -> int | None:
    lambdas = 0
    for program in programs:
        variables = os.environ | {"LD_LIBRARY_PATH": str(folder)}
        ran = subprocess.run([program, "--stop"], env=variables, capture_output=True, text=True, check=False)
        lambdas += sum(json.loads(line)["lambdas"] for line in ran.stdout.splitlines())
        if ran.returncode != 0:
            return lambdas
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a Ninja build folder")
    parser.add_argument("kept", type=Path, help="where a run of fuzz.py that passed has left its programs")
    parser.add_argument("--only", default="", metavar="TEXT", help="the faults with this in their names")
    given = parser.parse_args()
    programs = [source.with_suffix("") for source in given.kept.resolve().glob("cases_*.cpp")]
    programs.sort(key=lambda program: int(program.name.removeprefix("cases_")))
    if not programs:
        parser.error(f"{given.kept} has no programs; make them with fuzz.py --keep")

    missed = 0
    for fault in (fault for fault in FAULTS if given.only in fault.name):
        with tempfile.TemporaryDirectory() as folder:
            build_with(fault, given.build.resolve(), Path(folder))
            lambdas = lambdas_until_caught(programs, Path(folder))
        missed += lambdas is None
        print(
            f"{fault.name}: {'MISSED' if lambdas is None else f'caught after {lambdas} lambdas'}", flush=True
        )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
