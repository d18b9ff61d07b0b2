"""Measure every speed claim beside its peers, and print the figures as Markdown.

    python benchmarks/speed.py [--data FOLDER] [--plots FOLDER] [SECTION ...]

Each section runs in a process of its own, held to one core unless it is about threads. The peers come with
``pip install ".[benchmark]"``; one that is missing is reported as missing.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ONE_CORE = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "XLA_FLAGS": ONE_CORE["XLA_FLAGS"] + " --xla_cpu_max_isa=AVX2",
}
SECTIONS = {  # name: heading and environment
    "ensembles": ("Ensembles", ONE_CORE),
    "instances": ("The dense ensembles on other random circuits", ONE_CORE),
    "avx2": ("The same without AVX-512", ONE_CORE | AVX2),
    "small": ("Small ensembles", ONE_CORE),
    "lone": ("One run of a small circuit", ONE_CORE),
    "single": ("One run", ONE_CORE),
    "stiff": ("Stiff circuits", ONE_CORE),
    "noise": ("A noisy ensemble", ONE_CORE),
    "threads": ("Threads", {}),
    "maxcut": ("Max-cut", ONE_CORE),
    "compiling": ("Compiling", ONE_CORE),
    "budgets": ("Start-up, size and overheads", {}),
    "features": ("Features", {}),
    "curves": ("Plots", ONE_CORE),
}


def duration(seconds: float) -> str:
    if not seconds < float("inf"):
        return "none"
    scale, unit = (1e6, "µs") if seconds < 9.995e-4 else (1e3, "ms") if seconds < 0.9995 else (1, "s")
    return f"{scale * seconds:.3g} {unit}"


def print_table(columns: list[str], rows: Iterable[Iterable[Any]]) -> None:
    for cells in (columns, ["---"] * len(columns)):
        print("|", " | ".join(cells), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_race(rows: Iterable[dict[str, Any]]) -> None:
    def cells(row: dict[str, Any]) -> list[str]:
        ratio = row["theirs"] / row["ours"]
        return [
            row["work"],
            duration(row["ours"]),
            f"{row['error']:.0e}" if "error" in row else "",
            row["peer"],
            duration(row["theirs"]),
            f"{ratio:.2g}" if ratio < 1 else f"{ratio:.1f}",
            f"{row['double'] / row['ours']:.1f}" if "double" in row else "",
        ]

    print_table(
        ["Work", "Ours, a run", "Error", "Fastest peer", "Theirs", "Ratio", "With peers in float64"], map(cells, rows)
    )


def run_section(name: str, data: Path | None, plots: Path | None) -> None:
    if SECTIONS[name][1] and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    import races

    if name == "maxcut":
        import maxcut

        print(maxcut.report(maxcut.measure(data)) if data else "Give --data, a folder that holds gset/.")
    elif name == "curves":
        import pictures

        print(pictures.draw(list(races.curves()), plots) if plots else "Give --plots, a folder for them.")
    elif name in ("compiling", "budgets", "features"):
        module = __import__(name)
        print_table(module.COLUMNS, module.measure())
    else:
        print_race(getattr(races, name)())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--data", type=Path, help="a folder that holds gset/")
    parser.add_argument("--plots", type=Path, help="where the work-precision and scaling plots go")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    if options.inside:
        return run_section(options.sections[0], options.data, options.plots)
    folders = [f"--{name}={folder}" for name in ("data", "plots") if (folder := getattr(options, name))]
    # Settings that hold BLAS to older kernels would handicap the peers.
    plain = {name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    for name in options.sections or SECTIONS:
        print(f"\n## {SECTIONS[name][0]}\n", flush=True)
        subprocess.run(
            [sys.executable, __file__, "--inside", name, *folders], env=plain | SECTIONS[name][1], check=True
        )


if __name__ == "__main__":
    main()
