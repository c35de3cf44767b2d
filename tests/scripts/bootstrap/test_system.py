import subprocess

import pytest

from scripts.bootstrap import system
from scripts.bootstrap.commands import SetupError
from scripts.bootstrap.system import Need, provide

PRESENT = Need(lambda: True, ("libpresent1", "present", "present"))
MISSING = Need(lambda: False, ("libabsent1", "absent-libs", "absent"))
APT_CALLS = ["apt-get update", "apt-get install -y --no-install-recommends libabsent1"]


def test_nothing_runs_when_nothing_is_missing(machine):
    machine.program("apt-get")
    provide([PRESENT], root=True)
    assert machine.calls() == []


def test_root_installs_what_is_missing_though_a_source_is_stale(machine):
    machine.program("apt-get", 'test "$1" = install && test "$DEBIAN_FRONTEND" = noninteractive')
    provide([PRESENT, MISSING], root=True)
    assert machine.calls() == APT_CALLS


def test_a_failed_installation_stops_the_set_up(machine):
    machine.program("apt-get", "exit 100")
    with pytest.raises(SetupError, match="libabsent1"):
        provide([MISSING], root=True)


@pytest.mark.parametrize(
    ("manager", "root", "calls"),
    [
        ("apt-get", False, APT_CALLS),
        ("dnf", True, ["dnf install -y absent-libs"]),
        ("pacman", False, ["pacman -S --needed absent"]),
    ],
)
def test_anyone_else_gets_one_command_that_works_as_pasted(machine, manager, root, calls):
    machine.program(manager)
    machine.program("sudo", '"$@"')
    with pytest.raises(SetupError) as stop:
        provide([PRESENT, MISSING], root=root)
    assert machine.calls() == []
    subprocess.run(["sh", "-c", str(stop.value).splitlines()[-1]], check=True)
    made = machine.calls()
    assert [call for call in made if not call.startswith("sudo")] == calls
    assert len(made) == len(calls) * (1 if root else 2)


def test_each_language_of_tesseract_is_looked_for(machine, monkeypatch, tmp_path):
    machine.program("apt-get")
    data = tmp_path / "share/tesseract-ocr/5/tessdata"
    data.mkdir(parents=True)
    (data / "eng.traineddata").touch()
    monkeypatch.setattr(system, "SHARE", (tmp_path / "share",))
    monkeypatch.delenv("TESSDATA_PREFIX", raising=False)
    provide(system.TO_SERVE, root=True)
    assert machine.calls()[-1].endswith("recommends tesseract-ocr-ukr tesseract-ocr-osd")
