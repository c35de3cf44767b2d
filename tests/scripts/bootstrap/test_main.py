"""Whole set-ups, with a stand-in for Python and pip that records what is asked of it."""

import shlex
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scripts.bootstrap import system
from scripts.bootstrap.__main__ import CHECKOUT, main

PYTHON = """
while [ $# -gt 0 ]; do
    case "$1" in
        --clear) rm -rf "$2"; mkdir -p "$2/bin"; cp "$0" "$2/bin/python" ;;
        --dest) cp "$SOURCE" "$2" ;;
        --wheel-dir) echo "$CMAKE_ARGS" > "$2/llama_cpp_python.whl" ;;
        --editable) : > "${0%/*}/quintet" ;;
        *"version('onnxruntime-gpu')"*) [ -n "$ORT_GPU" ] || exit 1; echo "$ORT_GPU" ;;
        *"version('pip')"*) echo 26.0 ;;
    esac
    case "$1" in *${FAIL:-nothing fails}*) exit 1 ;; esac
    shift
done
"""


@pytest.fixture
def checkout(machine, tmp_path, monkeypatch):
    folder = tmp_path / "my checkout"
    folder.mkdir()
    shutil.copy(CHECKOUT / "pyproject.toml", folder)
    with tarfile.open(tmp_path / "llama_cpp_python.tar.gz", "w:gz") as source:
        source.add(__file__, "llama_cpp_python/vendor/llama.cpp/models/templates/some.jinja")
        source.add(__file__, "llama_cpp_python/README.md")
    machine.program("python", PYTHON)
    monkeypatch.setenv("SOURCE", source.name)
    monkeypatch.setattr(sys, "executable", str(machine.bin / "python"))
    monkeypatch.setattr(system, "provide", lambda needs, root: None)
    return folder


@pytest.fixture
def set_up(machine, checkout):
    """Runs a set-up, and returns its calls to Python."""

    def run(*arguments, folder=checkout):
        machine.calls()
        main(folder, arguments or ["serve"])
        return "\n".join(call for call in machine.calls() if call.startswith("python"))

    return run


def installed_build(calls):
    """The CMake arguments of the llama.cpp that was installed."""
    [line] = (line for line in calls.splitlines() if line.endswith(".whl"))
    return Path(line.partition("--no-deps ")[2]).read_text()


def test_a_second_run_does_nothing(set_up):
    first = set_up()
    assert "wheel --no-deps --no-cache-dir" in first
    assert first.index(".whl") < first.index("+cpu") < first.index("--editable")
    assert set_up() == ""


def test_tests_add_their_needs_and_serving_keeps_them(set_up, checkout):
    set_up()
    calls = set_up("test", "-k", "speech")
    assert "[dev]" in calls
    assert "--no-deps rapidocr" in calls
    models = checkout / ".venv/share/llama.cpp-models"
    assert [file for file in models.rglob("*") if file.is_file()] == [models / "templates/some.jinja"]
    assert set_up("serve") == set_up("test") == ""


def test_only_a_pool_and_the_full_checks_bring_ray(set_up):
    assert "cluster" not in set_up("test")
    assert "[cluster,dev]" in set_up("serve", "--pool", "team")
    assert set_up("test") == set_up("ci") == set_up("serve") == ""


def test_an_extra_that_cannot_be_installed_does_not_stop_a_plain_start(set_up, monkeypatch):
    monkeypatch.setenv("FAIL", "cluster")
    with pytest.raises(SystemExit, match="this command failed"):
        set_up("serve", "--pool", "team")
    assert "--editable" in set_up()


def test_new_requirements_are_installed_with_no_new_build(set_up, checkout):
    set_up()
    with (checkout / "pyproject.toml").open("a") as project:
        project.write("\n")
    calls = set_up()
    assert "--editable" in calls
    assert "--wheel-dir" not in calls
    assert "--clear" not in calls


def test_a_moved_checkout_gets_a_new_environment_and_the_old_build(set_up, checkout):
    set_up()
    calls = set_up(folder=checkout.rename(checkout.with_name("moved")))
    assert "--clear" in calls
    assert "--wheel-dir" not in calls


def test_a_run_that_was_cut_short_is_not_taken_for_done(set_up, monkeypatch):
    set_up()
    monkeypatch.setenv("FAIL", "--editable")
    with pytest.raises(SystemExit, match="this command failed"):
        set_up("test")
    monkeypatch.delenv("FAIL")
    assert "--editable" in set_up()


def test_set_up_goes_on_without_the_cpu_build_of_torch(set_up, monkeypatch, capsys):
    monkeypatch.setenv("FAIL", "--index-url")
    assert "--editable" in set_up()
    assert "out of reach" in capsys.readouterr().err


def test_two_runs_at_once_install_once(machine, checkout):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(main, [checkout] * 2, [["serve"]] * 2))
    assert sum("--editable" in call for call in machine.calls()) == 1


def test_the_build_follows_the_gpu_as_it_comes_and_goes(set_up, machine, monkeypatch):
    assert "CUDA" not in installed_build(set_up())
    machine.gpu()
    machine.toolkit()
    monkeypatch.setenv("ORT_GPU", "1.32.0")
    calls = set_up()
    assert "-DGGML_CUDA=ON" in installed_build(calls)
    assert calls.index("[cuda] torch!=") < calls.index("--yes onnxruntime") < calls.index("-gpu==1.32.0")
    assert set_up("serve", "--device", "cpu") == ""
    (machine.bin / "nvidia-smi").unlink()
    calls = set_up()
    assert "CUDA" not in installed_build(calls)
    assert "--wheel-dir" not in calls
    assert calls.index("--yes onnxruntime-gpu onnxruntime") < calls.index("--editable")


@pytest.mark.parametrize("script", ["serve", "test"])
@pytest.mark.parametrize("failure", [None, "--wheel-dir", "gpu_offload"])
def test_with_no_cuda_build_it_stops_and_its_remedy_works(
    set_up, machine, checkout, monkeypatch, script, failure
):
    machine.gpu()
    if failure:
        machine.toolkit()
        monkeypatch.setenv("FAIL", failure)
    with pytest.raises(SystemExit, match="CUDA toolkit") as stop:
        set_up(script, "--config", "my file.toml")
    monkeypatch.delenv("FAIL", raising=False)

    remedy = shlex.split(str(stop.value).splitlines()[-1])
    if "=" in remedy[0]:
        monkeypatch.setenv(*remedy.pop(0).split("="))
    assert remedy[:3] == [str(checkout / "scripts" / script), "--config", "my file.toml"]
    assert "CUDA" not in installed_build(set_up(script, *remedy[1:]))


def test_serve_keeps_the_callers_folder_and_becomes_the_server(tmp_path):
    scripts, server = tmp_path / "my checkout/scripts", tmp_path / "my checkout/.venv/bin/quintet"
    for file, text in {scripts / "setup": "", server: 'printf "%s\\n" "$$" "$PWD" "$@"'}.items():
        file.parent.mkdir(parents=True)
        file.write_text(f"#!/bin/sh\n{text}\n")
        file.chmod(0o755)
    (tmp_path / "link").symlink_to(shutil.copy(CHECKOUT / "scripts/serve", scripts))
    with subprocess.Popen(
        ["./link", "--config", "a b"], cwd=tmp_path, stdout=subprocess.PIPE, text=True
    ) as run:
        assert run.stdout.read().splitlines() == [str(run.pid), str(tmp_path), "serve", "--config", "a b"]
