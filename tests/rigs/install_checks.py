"""Run by pythons.sh, inside each root file system, straight after deploy/install.sh."""

import sys
import tempfile
from pathlib import Path

from checks import report, run
from packaging.utils import canonicalize_name

AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", "HOME=/nonexistent"]
PICTURE = "edge_eyes/sources/astronaut.jpg"


def names_and_versions(lines):
    pairs = (line.partition(";")[0].split("==") for line in lines if "==" in line)
    return {(canonicalize_name(name), version) for name, version in pairs}


def installs_only_what_is_pinned():
    installed = names_and_versions(run(sys.executable, "-m", "pip", "freeze", "--local").stdout.splitlines())
    pinned = names_and_versions(Path("deploy/constraints.txt").read_text().splitlines())
    assert installed and installed <= pinned, installed - pinned
    return f"{len(installed)} packages"


def an_ordinary_user_compiles_nothing():
    for words in (["run", "--demo", "--frames", "30"], ["locate", PICTURE], ["doctor"]):
        done = run(*AS_NOBODY, "edge-eyes", *words, check=words != ["doctor"])
        assert "compiling" not in done.stderr and ("right_eye" in done.stdout or "finds the demo" in done.stdout), done
    return "in run, locate and doctor"


def leaves_the_systems_pyav_and_numpy_alone():
    code = "import av, numpy; print(av.__version__, av.__file__, numpy.__file__)"
    ours, systems = (run(python, "-c", code).stdout.split() for python in (sys.executable, "/usr/bin/python3"))
    assert ours[1].startswith("/opt") and systems[1].startswith("/usr") and ours[2] == systems[2], (ours, systems)
    with tempfile.TemporaryDirectory() as folder:
        run("edge-eyes", "run", "--demo", "--frames", "20", "--annotate", f"{folder}/a.mp4")
        done = run("edge-eyes", "run", "--video", f"{folder}/a.mp4")
        assert done.stdout.count("right_eye") >= 15 and "compiling" not in done.stderr, done
    return f"PyAV {ours[0]} writes and reads video beside the system's {systems[0]}"


def logrotate_moves_the_results():
    results = Path("/var/lib/edge-eyes/eyes.jsonl")
    run("runuser", "-u", "edge-eyes", "--", "sh", "-c", f"echo {{}} > {results}")
    run("logrotate", "--force", "/etc/logrotate.d/edge-eyes")
    (moved,) = results.parent.glob("eyes.jsonl*")
    assert moved != results and moved.read_text() == "{}\n"
    moved.unlink()
    return moved.name


sys.exit(
    report(
        installs_only_what_is_pinned,
        an_ordinary_user_compiles_nothing,
        leaves_the_systems_pyav_and_numpy_alone,
        logrotate_moves_the_results,
    )
)
