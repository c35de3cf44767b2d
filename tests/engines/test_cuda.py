import os
import subprocess
import sys

LOOK_UP = """
import ctypes, engines.cuda
engines.cuda.preload_libraries()
print(ctypes.CDLL("libcublas.so.98").release(), ctypes.CDLL("libcublas.so.99").release())
"""


def build(folder, name, code, *needed):
    folder.mkdir(parents=True, exist_ok=True)
    command = [
        "cc",
        "-shared",
        "-fPIC",
        f"-Wl,-soname,{name}",
        "-o",
        folder / name,
        "-xc",
        "-",
        "-xnone",
        *needed,
    ]
    subprocess.run(command, input=code, text=True, check=True)
    return folder / name


def test_two_releases_are_found_by_name_and_do_not_mix(tmp_path):
    for package, release in (("cublas", 98), ("cu99", 99)):
        folder = tmp_path / "nvidia" / package / "lib"
        light = build(folder, f"libcublasLt.so.{release}", f"int light() {{ return {release}; }}")
        build(folder, f"libcublas.so.{release}", "int light(); int release() { return light(); }", light)
    (folder / "libcudart.so.99").write_text("damaged")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", LOOK_UP], env=environment, text=True) == "98 99\n"
