"""The store of machine code, and compiling for less than the processor has."""

import os
import subprocess
import sys

import numba
import pytest

from hopfield_circuit.engine.cpu import ahead, cache
from hopfield_circuit.engine.cpu.jit import Leaf, kernel
from hopfield_circuit.engine.equation import products


def half(x):
    return x // 2 if isinstance(x, int) else x / 2


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "code")
    return tmp_path / "code"


def loads_when_run():
    """How many of two signatures a kernel that has compiled nothing yet finds on disk."""
    fresh = kernel(half)
    assert (fresh(7), fresh(7.0)) == (3, 3.5)
    return sum(fresh.stats.cache_hits.values())


def test_entries_that_are_written_at_once_keep_their_own_code(folder):
    first, second = kernel(half), kernel(half)
    for compiled, kind in ((first, numba.int64), (second, numba.float64)):
        assert compiled._cache.load_overload((kind,), compiled.targetctx) is None
    second(7.0), first(7)
    assert loads_when_run() == 2


@pytest.mark.parametrize("damage", ["empty", "cut", "one bit", "swapped"])
def test_a_damaged_entry_is_compiled_and_stored_again(folder, damage):
    assert loads_when_run() == 0
    one, other = folder.iterdir()
    code = bytearray(one.read_bytes())
    code[len(code) // 2] ^= damage == "one bit"
    one.write_bytes({"empty": b"", "cut": code[:-9], "one bit": code, "swapped": other.read_bytes()}[damage])
    assert [loads_when_run(), loads_when_run()] == [1, 2]


def test_a_cache_that_cannot_be_written_costs_only_the_compiling(folder):
    folder.write_text("not a folder")
    assert loads_when_run() == 0


def test_an_edit_in_a_subfolder_changes_the_hash(tmp_path):
    (tmp_path / "methods").mkdir()
    hashes = set()
    for text in ("ORDER = 4", "ORDER = 5"):
        (tmp_path / "methods" / "adams.py").write_text(text)
        hashes.add(cache.source_hash(tmp_path))
    assert len(hashes) == 2


# VAES implies AVX2 to LLVM, which would hide the use of an instruction that was switched off.
WITHOUT_AVX = """
import llvmlite.binding as llvm, numpy as np
features = llvm.get_host_cpu_features()
features.update({name: False for name in ("vaes", "vpclmulqdq") if name in features})
llvm.get_host_cpu_features = lambda: features
import hopfield_circuit as hc
T = np.random.default_rng(0).normal(0, 0.02, (64, 64))
result = hc.simulate(hc.Circuit(T, 1.0, transfer="linear"), stop=40.0, spread=0.1, runs=64, method="adams", threads=1)
print(abs(result.u - np.linalg.solve(np.eye(64) - T, np.ones(64))).max())
"""


def test_a_dense_ensemble_runs_with_avx_switched_off():
    command, environment = [sys.executable, "-c", WITHOUT_AVX], os.environ | {"NUMBA_ENABLE_AVX": "0"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=900)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) < 1e-3


def test_a_second_process_leaves_a_leaf_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / cache._ENGINE)
    monkeypatch.setattr(ahead, "cache_folder", cache.cache_folder)
    monkeypatch.setattr(ahead, "available_threads", lambda: 2)
    leaf = Leaf(products.compressed._function)
    assert not leaf.is_ready(products.Product, "d")
    with ahead.compiling_ahead([leaf], products.Product, "d"):
        pass
    assert leaf.is_ready(products.Product, "d") and not leaf.is_ready(products.Product, "f")
