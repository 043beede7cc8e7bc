import os
import resource
import subprocess
import sys

import pytest

KERNEL = """
from edge_eyes_lab.jit import kernel
import numpy

@kernel
def total(count):
    return numpy.arange(count).sum()

print(total(4))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "program.py").write_text(KERNEL)

    def run(**options):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), "HOME": str(tmp_path / "home")}
        environment.pop("XDG_CACHE_HOME", None)
        done = subprocess.run(
            [sys.executable, "-B", tmp_path / "program.py"], env=environment, capture_output=True, text=True, **options
        )
        assert (done.returncode, done.stdout) == (0, "6\n"), done.stderr
        return "compiling" in done.stderr

    return run


def test_only_the_first_start_compiles_and_a_cut_cache_mends_itself(start, tmp_path):
    assert [start(), start()] == [True, False]
    for suffix in ("nbi", "nbc"):
        (path,) = (tmp_path / "cache").rglob(f"*.{suffix}")
        os.truncate(path, path.stat().st_size // 2)
        assert [start(), start()] == [True, False]


def test_with_no_writable_folder_kernels_compile_in_memory(start, tmp_path):
    for name in ("cache", "__pycache__", "home"):
        (tmp_path / name).touch()  # not even root can make a folder where a file is
    assert start()


def test_a_disk_that_takes_no_data_does_not_stop_the_start(start):
    assert start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)))
