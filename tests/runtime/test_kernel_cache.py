import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import edge_eyes

PROGRAM = """
from numba import int64
from edge_eyes.constant import STEP
from edge_eyes.runtime.jit import entry, part

@part
def step(count):
    return count + STEP

@entry(int64)
def double(count):
    return 2 * step(count)

print(double(2), step(4))
"""


@pytest.fixture
def start(tmp_path):
    """Runs a program beside its own copy of the runtime, and says whether it compiled."""
    shutil.copytree(Path(edge_eyes.__file__).parent / "runtime", tmp_path / "edge_eyes/runtime")
    (tmp_path / "edge_eyes/__init__.py").touch()
    (tmp_path / "edge_eyes/constant.py").write_text("STEP = 1")
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(expected="6 5\n", cache="cache", **options):
        environment = {"NUMBA_CACHE_DIR": str(tmp_path / cache) if cache else "", "HOME": str(tmp_path / "home")}
        command = [sys.executable, "-B", tmp_path / "program.py"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, **options)
        assert done.stdout == expected, done.stderr
        return done.stderr if done.returncode else "compiling" in done.stderr

    return run


def test_only_the_first_start_compiles_and_a_damaged_cache_mends_itself(start, tmp_path):
    assert [start(), start()] == [True, False]
    cut, flipped = sorted((tmp_path / "cache").rglob("*.kernel"))
    os.truncate(cut, cut.stat().st_size // 2)
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    assert [start(), start()] == [True, False]


def test_a_change_in_an_imported_module_is_compiled_in(start, tmp_path):
    start()
    (tmp_path / "edge_eyes/constant.py").write_text("STEP = 2")
    assert start("8 6\n") is True
    assert len(list((tmp_path / "cache").rglob("*.kernel"))) == 2


def test_what_the_installer_compiled_serves_a_user_with_a_cache_of_their_own(start, tmp_path):
    assert start(cache=None) is True
    assert len(list((tmp_path / "__pycache__").glob("*.kernel"))) == 2
    assert start() is False
    assert not (tmp_path / "cache").exists()


def test_with_no_writable_folder_kernels_compile_in_memory(start, tmp_path):
    for name in ("cache", "__pycache__", "home"):
        (tmp_path / name).touch()  # not even root can make a folder where a file is
    assert start() is True


def test_a_disk_that_takes_no_data_does_not_stop_the_start(start):
    assert start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))) is True


@pytest.mark.parametrize("method", ["_reduce", "_rebuild"])
def test_a_numba_that_lacks_a_private_method_is_not_taken_for_a_damaged_cache(start, tmp_path, method):
    if method == "_rebuild":
        start()
    (tmp_path / "edge_eyes/__init__.py").write_text(f"import numba; del numba.core.compiler.CompileResult.{method}")
    assert f"has no attribute '{method}'" in start("")
