"""Tests a copy of `run` in an empty project, with stubs for Python and uv that install nothing."""

import shutil
import subprocess
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent

PYTHON_STUB = """#!/bin/sh
case "$*" in
*version_info*) echo {version} ;;
*sys.executable*) echo "$0" ;;
"-m venv "*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$STUBS/uv" "$4/bin/uv" ;;
"-m pip "*) ;;
*) echo "{version} $* in $PWD" ;;
esac
"""

UV_STUB = """#!/bin/sh
echo "$*" >>"$STUBS/uv.log"
case "$*" in
--version) echo "uv 1.0" ;;
"venv "*)
    while [ "$1" != --python ]; do shift; done
    [ -f "$2" ] && interpreter=$2 || interpreter=$STUBS/downloads/$2
    [ -f "$interpreter" ] && mkdir -p "$3/bin" && cp "$interpreter" "$3/bin/python" ;;
"pip compile - "*) exit "${CPU_INDEX_STATUS:-0}" ;;
"pip install "*) exit "${INSTALL_STATUS:-0}" ;;
esac
"""


class StubProject:
    def __init__(self, directory):
        self.root = directory / "my project"
        self.stubs = directory / "stubs"
        self.write_script(self.stubs / "uv", UV_STUB)
        self.write_script(self.stubs / "bin/uname", "#!/bin/sh\necho Linux\n")
        for command in "cat cksum cp date dirname grep mkdir mv tr".split():
            (self.stubs / "bin" / command).symlink_to(shutil.which(command))
        self.root.mkdir()
        for name in "run", ".python-version":
            shutil.copy(ROOT / name, self.root)
        for name in "requirements.txt", "pyproject.toml":
            (self.root / name).touch()
        (self.root / "constraints.txt").write_text("uv==1.0\n")
        self.add_python("3.15", "bin/python3")

    def write_script(self, path, source):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
        path.chmod(0o755)

    def add_python(self, version, path=None):
        path = self.stubs / (path or f"bin/python{version}")
        self.write_script(path, PYTHON_STUB.format(version=version))

    def run_command(self, *arguments, **variables):
        environment = {"PATH": str(self.stubs / "bin"), "STUBS": str(self.stubs), **variables}
        return subprocess.run(
            [self.root / "run", *arguments],
            cwd=self.root.parent,
            env=environment,
            capture_output=True,
            text=True,
        )

    def get_install_commands(self):
        lines = (self.stubs / "uv.log").read_text().splitlines()
        return [line for line in lines if line.startswith("pip install")]


@pytest.fixture
def project(tmp_path):
    return StubProject(tmp_path)


def test_app_prefers_the_pinned_python_and_installs_once(project):
    project.add_python("3.13")
    project.add_python("3.14")
    for _ in range(2):
        assert project.run_command("app", "-x").stdout == f"3.14 app.py -x in {project.root}\n"
    (command,) = project.get_install_commands()
    assert "--constraints constraints.txt" in command


def test_changed_constraints_and_failed_installs_are_installed_again(project):
    project.add_python("3.14")
    assert project.run_command("tests", INSTALL_STATUS="1").returncode == 1
    assert project.run_command("tests").stdout.startswith("3.14 -m pytest")
    (project.root / "constraints.txt").write_text("uv==1.0\nnumpy==2.0\n")
    project.run_command("tests")
    assert len(project.get_install_commands()) == 3


def test_another_supported_python_is_used_with_a_notice(project):
    project.add_python("3.12")
    result = project.run_command("app")
    assert result.stdout.startswith("3.12 app.py")
    assert "The default is Python 3.14" in result.stderr


def test_a_missing_python_is_downloaded(project):
    result = project.run_command("app")
    assert result.returncode == 1 and "PYTHON=/path/to/python" in result.stderr
    project.add_python("3.14", "downloads/3.14")
    assert project.run_command("app").stdout.startswith("3.14 app.py")


@pytest.mark.parametrize("version", ["3.1", "3.11", "3.15"])
def test_an_unsupported_python_variable_is_rejected_before_installation(project, version):
    project.add_python(version)
    result = project.run_command("app", PYTHON=f"python{version}")
    assert result.returncode == 1 and f"has version {version};" in result.stderr
    assert not list(project.root.glob(".venv*"))


def test_the_python_variable_overrides_an_existing_environment(project):
    project.add_python("3.14")
    project.add_python("3.12")
    project.run_command("app")
    assert project.run_command("app", PYTHON="stubs/bin/python3.12").stdout.startswith("3.12 ")


def test_an_unsupported_environment_is_backed_up_once_it_can_be_replaced(project):
    project.add_python("3.11", project.root / ".venv/bin/python")
    assert project.run_command("app").returncode == 1
    assert (project.root / ".venv/bin/python").exists()
    project.add_python("3.14")
    result = project.run_command("app")
    (backup_directory,) = project.root.glob(".venv-backup-*")
    assert result.stdout.startswith("3.14 app.py") and backup_directory.name in result.stderr


def test_train_uses_a_python_with_gensim_in_the_working_directory(project):
    project.add_python("3.14")
    project.add_python("3.13")
    expected = f"3.13 {project.root}/train/run.py --quick in {project.root.parent}\n"
    assert project.run_command("train", "--quick").stdout == expected


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="The host has an NVIDIA GPU.")
@pytest.mark.parametrize(
    ("has_gpu", "variables", "expected_options"),
    [
        (False, {}, ["--torch-backend=cpu"]),
        (False, {"CPU_INDEX_STATUS": "2"}, []),
        (False, {"GRAMUFEN_TORCH_BACKEND": "pypi"}, []),
        (True, {}, []),
        (True, {"GRAMUFEN_TORCH_BACKEND": "cu126"}, ["--torch-backend=cu126"]),
    ],
)
def test_torch_backend_selection(project, has_gpu, variables, expected_options):
    project.add_python("3.14")
    if has_gpu:
        project.write_script(project.stubs / "bin/nvidia-smi", "#!/bin/sh\n")
    assert project.run_command("app", **variables).returncode == 0
    (command,) = project.get_install_commands()
    assert [word for word in command.split() if "torch-backend" in word] == expected_options


def read_requirements(name):
    lines = (ROOT / name).read_text(encoding="utf-8").splitlines()
    return [Requirement(line) for line in lines if line and not line.startswith("#")]


def test_constraints_pin_every_requirement_within_its_range():
    pins = read_requirements("constraints.txt")
    for requirement in read_requirements("requirements.txt"):
        name = canonicalize_name(requirement.name)
        versions = [clause.version for pin in pins if pin.name == name for clause in pin.specifier]
        assert versions and all(version in requirement.specifier for version in versions), (
            f"constraints.txt pins {versions} for {requirement}. Run `./run constraints`."
        )
