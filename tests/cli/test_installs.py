"""Both distributions install and run away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.processes import ServeProcess, wait_until

pytestmark = pytest.mark.system

ROOT = Path(__file__).parents[2]
ROBOT = """
import sys, surefoot
assert surefoot.__file__.startswith(sys.prefix)
space = {"x": surefoot.Float(0, 1), "n": surefoot.Int(1, 3), "mode": surefoot.Choice(["a", True])}
study = surefoot.connect(sys.argv[1]).create_study(sys.prefix, space, maximize="y", budget=4)
for trial in study.iterate():
    with trial:
        trial.report([trial.params["x"], surefoot.Infeasible("fell")])
study.add(surefoot.Result(study.best().params, 0.5))
print(len(study.trials(limit=9)))
"""


def run(*command, **keywords):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True, **keywords).stdout


def uv(*arguments):
    run(sys.executable, "-m", "uv", "--quiet", *arguments)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that what is tested need not be committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("clients", "engine", "protos", "service"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "build"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--quiet", "-m", "All", cwd=folder)
    return folder


def install(source, repository, subdirectory, folder, *others):
    """Returns the programs of a new environment."""
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", folder / "dist", repository / subdirectory)
        [requirement] = (folder / "dist").glob("*.whl")
    else:
        requirement = f"git+{repository.as_uri()}" + (f"#subdirectory={subdirectory}" if subdirectory else "")
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", requirement, *others)
    return folder / "venv" / "bin"


# The last Python that grpcio 1.51 has wheels for is 3.11.
OLDEST = ["grpcio==1.51.1", "protobuf==4.21.12"] if sys.version_info < (3, 12) else ["protobuf==4.21.12"]


@pytest.mark.parametrize(("source", "versions"), [("wheel", OLDEST), ("git", [])])
def test_the_client_alone(server, repository, tmp_path, source, versions):
    programs = install(source, repository, "clients", tmp_path, *versions)
    assert run(programs / "python", "-c", ROBOT, server.address, cwd=tmp_path) == "5\n"
    assert not list(programs.parent.glob("lib/*/site-packages/numpy"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_whole_product(repository, tmp_path, source):
    programs = install(source, repository, "", tmp_path, "--constraint", ROOT / "constraints.txt")
    server = ServeProcess(tmp_path / "surefoot.db")
    server.command[0] = programs / "surefoot"
    with server:
        assert run(programs / "python", "-c", ROBOT, server.address, cwd=tmp_path) == "5\n"
        assert "5 of 4" in run(programs / "surefoot", "list", "--address", server.address, cwd=tmp_path)
        wait_until(lambda: "Dashboard" in server.output)
        with build_opener(ProxyHandler({})).open(server.dashboard_url) as page:
            assert str(tmp_path.name) in page.read().decode()
    assert list(programs.parent.glob("lib/*/site-packages/surefoot_apps/walker/*.xml"))
