"""Builds the C++ example against the system's gRPC, and runs it against a real server."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import surefoot
from tests.lab.link import Link
from tests.processes import surefoot_command

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    build, source = tmp_path_factory.mktemp("cpp"), Path(__file__).parents[2] / "clients" / "cpp"
    subprocess.run(["cmake", "-S", source, "-B", build, "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"], check=True)
    subprocess.run(["cmake", "--build", build, "--parallel", "2"], check=True)
    return build / "robot"


def test_the_example_learns_through_lost_answers_and_a_restart(robot, serve, tmp_path):
    server, file = serve("--secure", "--no-dashboard"), tmp_path / "dog-1.json"
    surefoot_command("token", "create", "dog-1", "--db", tmp_path / "surefoot.db", cwd=tmp_path).check_returncode()
    lines = []
    with closing(Link(server.port)) as link:
        process = subprocess.Popen([robot, file, link.address], stdout=subprocess.PIPE, text=True)
        for line in process.stdout:
            lines.append(line)
            if len(lines) in (3, 20):
                link.cut()
            if len(lines) == 10:
                server.kill()
                server.start()
        assert process.wait() == 0
        assert link.lost_bytes > 0

    study = surefoot.connect(credentials=file).study("cpp-trot")
    stored = [f"trial {t.id}: " + (t.reason if t.value is None else f"{t.value:g} m/s") + "\n" for t in study.trials()]
    assert len(stored) == 40
    assert lines[:-1] == stored
    assert lines[-1].startswith("best: ")
    assert study.best().mean > 2 * study.trial(1).value

    surefoot_command("token", "revoke", "dog-1", "--db", tmp_path / "surefoot.db").check_returncode()
    refused = subprocess.run([robot, file], capture_output=True, text=True)
    assert refused.returncode == 1
    assert "'dog-1' was revoked" in refused.stderr


@pytest.mark.parametrize("content", [None, "", "[]", '{"address": 7741}'])
def test_a_bad_credentials_file_is_named(robot, tmp_path, content):
    file = tmp_path / "dog-1.json"
    if content is not None:
        file.write_text(content)
    done = subprocess.run([robot, file], capture_output=True, text=True)
    assert done.returncode == 1
    assert str(file) in done.stderr
