"""What would otherwise show only after a long build."""

import ast
import importlib.metadata
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from installer.project import CONSTRAINTS, PROJECT, ROOT, Target
from installer.runtime import torch_build
from installer.runtime.trim import trim
from installer.runtime.wheels import COORDINATOR_NEEDS
from installer.tools import BuildError, require


def imports_of(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_wheel_has_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {
        ".".join(path.parent.relative_to(ROOT).parts)
        for top in ("coordinator", "siteapp")
        for path in (ROOT / top).rglob("*.py")
    }
    assert set(listed["packages"]) == found | {"cohortium_resources"}


def test_the_coordinator_gets_just_the_libraries_that_it_imports():
    tops = {name.partition(".")[0] for name in imports_of("coordinator")}
    providers = importlib.metadata.packages_distributions()
    needed = {providers[top][0] for top in tops - sys.stdlib_module_names - {"coordinator"}}
    assert set(map(canonicalize_name, needed)) == set(COORDINATOR_NEEDS)


def test_no_part_of_qt_that_the_app_imports_is_trimmed(tmp_path):
    target = Target("linux", "cpu")
    qt = tmp_path / target.packages / "PySide6"
    qt.mkdir(parents=True)
    used = {name.split(".")[1] for name in imports_of("siteapp") if name.startswith("PySide6.")}
    for module in {*used, "QtQml"}:
        (qt / f"{module}.abi3.so").touch()
    trim(tmp_path, target)
    assert {path.name.split(".")[0] for path in qt.iterdir()} == used


def test_every_dependency_is_pinned():
    lines = CONSTRAINTS.read_text("utf-8").splitlines()
    pinned = {canonicalize_name(line.partition("==")[0]) for line in lines}
    wanted = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["installer"]]
    assert {canonicalize_name(Requirement(each).name) for each in wanted} <= pinned


@pytest.mark.parametrize(
    ("system", "flavour", "label"),
    [
        ("linux", "cpu", "cpu"),
        ("linux", "cuda", None),
        ("windows", "cpu", None),
        ("windows", "cuda", "cu130"),
    ],
)
def test_torch_comes_from_where_that_flavour_is(system, flavour, label, tmp_path, monkeypatch):
    asked = []

    def pip(*line):
        if "--index-url" not in line:
            raise BuildError("PyPI has no such version")
        asked.append(line[-1])
        folder = tmp_path / line[line.index("--dest") + 1]
        folder.mkdir(parents=True)
        (folder / "torch.whl").touch()

    monkeypatch.setattr(torch_build, "CACHE", tmp_path)
    monkeypatch.setattr(torch_build, "module", pip)
    requirement = torch_build.torch_requirement(Target(system, flavour))
    assert asked == ([f"https://download.pytorch.org/whl/{label}"] if label else [])
    assert requirement.startswith("torch @ file:" if label else "torch===")


@pytest.mark.parametrize(
    ("library", "right", "wrong"),
    [
        ("libtorch_cpu.so", "cpu", "cuda"),
        ("libtorch_cuda.so", "cuda", "cpu"),
        ("torch_cuda.dll", "cuda", "cpu"),
    ],
)
def test_the_wrong_flavour_of_torch_stops_the_build(library, right, wrong, tmp_path):
    (tmp_path / "torch" / "lib").mkdir(parents=True)
    (tmp_path / "torch" / "lib" / library).touch()
    torch_build.verify_flavour(tmp_path, Target("linux", right))
    with pytest.raises(BuildError, match=f"this torch is {right}"):
        torch_build.verify_flavour(tmp_path, Target("linux", wrong))


def test_a_missing_tool_is_named_with_its_install_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BuildError, match=r"(?s)makensis.*conda-forge micromamba.*install nsis"):
        require("makensis", "micromamba")
