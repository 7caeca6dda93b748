"""submit.sh in a copy of the checkout, with stand-ins for Python, Java and the installers."""

import os
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]

# Logs installs, and otherwise shows how it was called.
PYTHON = f"""
case "$*" in
  *fcntl*) exec "{sys.executable}" -S "$@" ;;
  *version_info*) echo "$0" ;;
  "-m venv"*) mkdir -p .venv/bin; cp "$0" .venv/bin/python ;;
  "-m pip config list") echo "$PIP_SETTINGS" ;;
  *--editable*) echo "$2 $UV_DEFAULT_INDEX $SSL_CERT_FILE" >>"$HOME/installs"; echo installing
                sleep "${{INSTALL_SECONDS:-0}}"; [ "${{BROKEN#*$2}}" = "$BROKEN" ] ;;
  "-m pip"* | "-m compileall"*) ;;
  *) printf '%s\\n' "$PWD" "$JAVA_HOME" "$@" ;;
esac
"""


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def java(home, version):
    script(home / "bin/java", "")
    (home / "release").write_text(f'IMPLEMENTOR="Test"\nJAVA_VERSION="{version}"\n')
    return str(home)


class Machine:
    def __init__(self, home):
        self.home = home
        self.checkout = home / "the checkout"
        (self.checkout / "conf").mkdir(parents=True)
        (self.checkout / "conf/requirements.txt").write_text("numpy==1\n")
        # Hide this machine's own Javas.
        text = (ROOT / "submit.sh").read_text().replace('{,"$HOME"}', '"$HOME"')
        for folder in ("/usr/lib/jvm", "/usr/java", "/opt/java", "/opt/homebrew", "/usr/local"):
            text = text.replace(folder, f'"$HOME"{folder}')
        (self.checkout / "submit.sh").write_text(text)
        (self.checkout / "submit.sh").chmod(0o755)
        script(home / "bin/python3", PYTHON)
        for tool in ("bash", "cp", "mkdir", "readlink", "rm", "sed", "sleep"):
            (home / "bin" / tool).symlink_to(shutil.which(tool))
        (home / "bin/submit").symlink_to("../the checkout/submit.sh")

    def submit(self, *arguments, **variables):
        variables |= {"HOME": str(self.home), "PATH": str(self.home / "bin")}
        command = [self.home / "bin/submit", *arguments]
        return subprocess.run(command, cwd=self.home, env=variables, capture_output=True, text=True)

    def installs(self):
        return [line.split() for line in (self.home / "installs").read_text().splitlines()]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path.resolve())


def test_jobs_run_in_the_callers_folder_and_tests_in_the_checkout(machine):
    home = java(machine.home / "my java", "21.0.2")
    job = machine.submit("segment", "my readings", "", JAVA_HOME=home).stdout.splitlines()
    assert job == [str(machine.home), home, "-P", "-m", "meterseg", "segment", "my readings", ""]
    tests = machine.submit("test", "-k", "a or b", JAVA_HOME=home).stdout.splitlines()
    assert tests == [str(machine.checkout), home, "-m", "pytest", "-k", "a or b"]


def test_the_environment_is_built_once_per_set_of_pins(machine):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: machine.submit("--help", INSTALL_SECONDS="0.2"), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert len(machine.installs()) == 1
    assert machine.submit("--help").stderr == ""
    (machine.checkout / "conf/requirements.txt").write_text("numpy==2\n")
    machine.submit("--help")
    assert len(machine.installs()) == 2


def test_a_failed_build_is_started_afresh(machine):
    failed = machine.submit("--help", BROKEN="uv pip")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "could not be installed" in failed.stderr
    assert machine.submit("--help", BROKEN="uv").returncode == 0
    assert machine.installs() == [["uv"], ["pip"], ["uv"], ["pip"]]


@pytest.mark.parametrize(
    ("settings", "install"),
    [
        ("global.cert='ca'\nglobal.index-url='far'\n:env:.index-url='near'", ["uv", "near", "ca"]),
        ("global.no-index='true'", ["pip"]),
    ],
)
def test_pips_settings_are_honoured(machine, settings, install):
    machine.submit("--help", PIP_SETTINGS=settings)
    assert machine.installs() == [install]


def test_an_unsupported_java_is_passed_over(machine):
    too_new = java(machine.home / "usr/lib/jvm/a", "25")
    usual = java(machine.home / "usr/lib/jvm/b", "17.0.15")
    assert machine.submit("demo", JAVA_HOME=too_new).stdout.splitlines()[1] == usual
    on_path = java(machine.home / "elsewhere", "21")
    (machine.home / "bin/java").symlink_to(f"{on_path}/bin/java")
    assert machine.submit("demo", JAVA_HOME=too_new).stdout.splitlines()[1] == on_path


def test_a_missing_java_is_installed_or_named(machine):
    refused = machine.submit("demo")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "install openjdk" in refused.stderr

    package = java(machine.home / "package", "21.0.2")
    script(machine.home / "bin/conda", f'mkdir -p "$5/lib"; cp -R "{package}" "$5/lib/jvm"')
    installed = str(machine.checkout / ".java/lib/jvm")
    assert machine.submit("demo").stdout.splitlines()[1] == installed


@pytest.mark.skipif(os.geteuid() != 0, reason="only root installs with apt-get")
def test_root_gets_a_missing_java_from_apt(machine):
    package = java(machine.home / "package", "17.0.15")
    (machine.home / "usr/lib/jvm").mkdir(parents=True)
    installed = machine.home / "usr/lib/jvm/debian"
    script(machine.home / "bin/apt-get", f'[ "$1" = update ] || cp -R "{package}" "{installed}"')
    assert machine.submit("demo").stdout.splitlines()[1] == str(installed)


def test_the_pins_satisfy_the_project():
    lines = (ROOT / "conf/requirements.txt").read_text().splitlines()
    pins = dict(line.split(" ;")[0].split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for line in project["project"]["dependencies"] + project["dependency-groups"]["dev"]:
        wanted = Requirement(line)
        assert pins[wanted.name] in wanted.specifier
