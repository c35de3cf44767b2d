import os
import subprocess
import sys

from tests.engines.mock_gpu import library

LOOK_UP = """
import ctypes, engines.cuda
engines.cuda.preload_libraries()
print(ctypes.CDLL("libcublas.so.98").release(), ctypes.CDLL("libcublas.so.99").release())
"""


def test_two_releases_are_found_by_name_and_do_not_mix(tmp_path):
    for package, release in (("cublas", 98), ("cu99", 99)):
        folder = tmp_path / "nvidia" / package / "lib"
        light = library(folder, f"libcublasLt.so.{release}", f"int light() {{ return {release}; }}")
        library(folder, f"libcublas.so.{release}", "int light(); int release() { return light(); }", light)
    (folder / "libcudart.so.99").write_text("damaged")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", LOOK_UP], env=environment, text=True) == "98 99\n"
