import pytest

from scripts.bootstrap import flavour
from scripts.bootstrap.flavour import NoCudaBuild, instruction_sets


def choose(cpu_only=False, installed=None):
    return flavour.choose(cpu_only=cpu_only, installed=installed)


def test_a_toolkit_without_a_gpu_gives_the_cpu(machine):
    machine.toolkit()
    assert "CUDA" not in choose().cmake_args


def test_a_gpu_gives_cuda(machine, monkeypatch, tmp_path):
    machine.gpu()
    machine.toolkit(folder=tmp_path / "toolkit/bin")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "toolkit"))
    assert "-DGGML_CUDA=ON" in choose().cmake_args
    assert choose().nvcc == str(tmp_path / "toolkit/bin/nvcc")


def test_a_gpu_without_a_toolkit_stops_unless_the_cpu_is_asked_for(machine):
    machine.gpu()
    with pytest.raises(NoCudaBuild, match="nvcc"):
        choose()
    assert not choose(cpu_only=True).cuda


def test_asking_for_the_cpu_keeps_a_cuda_build_and_starts_none(machine):
    machine.gpu()
    machine.toolkit()
    assert choose(cpu_only=True, installed=choose().name) == choose()
    assert not choose(cpu_only=True).cuda


def test_a_broken_driver_is_not_passed_over_in_silence(machine, capsys):
    machine.program("nvidia-smi", "echo 'Driver/library version mismatch'; exit 18")
    assert not choose().cuda
    assert "nvidia-smi" in capsys.readouterr().err


def test_whatever_changes_the_build_changes_its_name(machine, monkeypatch):
    changes = [
        lambda: None,
        lambda: monkeypatch.setattr(flavour, "instruction_sets", lambda: "sse2"),
        lambda: monkeypatch.setenv("CMAKE_ARGS", "-DGGML_LLAMAFILE=OFF"),
        lambda: (machine.gpu("8.9"), machine.toolkit("12.8")),
        lambda: machine.gpu("12.0"),
        lambda: machine.toolkit("13.0"),
    ]
    names = set()
    for change in changes:
        change()
        names.add(choose().name)
    assert len(names) == len(changes)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("flags\t\t: fpu sse4_2 md_clear avx2 ibrs amx_bf16", "amx_bf16 avx2 sse4_2"),
        ("Features\t: sve i8mm", "i8mm sve"),
    ],
)
def test_only_instruction_sets_describe_the_cpu(tmp_path, line, expected):
    (tmp_path / "cpuinfo").write_text(f"processor\t: 0\n{line}\nbugs\t\t: spectre_v1\n")
    assert instruction_sets(tmp_path / "cpuinfo") == expected
