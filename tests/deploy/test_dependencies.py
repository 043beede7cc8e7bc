import ast
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
ELSEWHERE = {"libcamera", "picamera2", "mediapipe"}  # from apt, and in an environment of its own


def requirements(*extras):
    lines = PYPROJECT["project"]["dependencies"] + [line for extra in extras for line in EXTRAS[extra]]
    return {canonicalize_name(Requirement(line).name): Requirement(line) for line in lines}


def imported_by(folder):
    for node in (node for file in (ROOT / folder).rglob("*.py") for node in ast.walk(ast.parse(file.read_text()))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("folder", PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"])
def test_whatever_is_imported_directly_is_declared(folder):
    declared, providers = requirements(*EXTRAS.keys() - {"test"}), metadata.packages_distributions()
    modules = set(imported_by(folder)) - sys.stdlib_module_names - ELSEWHERE
    undeclared = [
        module
        for module in modules
        if not module.startswith("edge_eyes")
        and module in providers  # else it is not installed, and its own tests say so
        and declared.keys().isdisjoint(map(canonicalize_name, providers[module]))
    ]
    assert not undeclared


@pytest.mark.parametrize("python", ["3.11", "3.13"])
def test_the_install_script_pins_each_dependency_within_its_bounds(python):
    lines = [line for line in (ROOT / "deploy/constraints.txt").read_text().splitlines() if line[:1].isalpha()]
    pins = [pin for pin in map(Requirement, lines) if not pin.marker or pin.marker.evaluate({"python_version": python})]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    assert len(versions) == len(pins)
    for name, requirement in requirements("mqtt", "update").items():
        assert name == "numpy" or versions[name] in requirement.specifier
