"""A stand-in for NVIDIA's driver. It shows GPUs and their memory, and aborts whoever tries to compute."""

import ctypes
import subprocess

CANNOT_BE_OPENED = 0
LAST_WORDS = "a CUDA library is missing"
DRIVER = """
#include <stdio.h>
#include <stdlib.h>
static size_t memory[] = {MEMORY}, *current;
int in_use;
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { *count = sizeof memory / sizeof *memory; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDevicePrimaryCtxRetain(size_t **context, int device) {
    if (!memory[device]) return 2;
    *context = memory + device; in_use++; return 0;
}
int cuDevicePrimaryCtxRelease_v2(int device) { in_use--; return 0; }
int cuCtxPushCurrent_v2(size_t *context) { current = context; in_use++; return 0; }
int cuCtxPopCurrent_v2(size_t **context) { *context = current; current = 0; in_use--; return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) {
    if (!current) return 201;
    *free = *current; *total = 2 * *current; return 0;
}
/* The CUDA runtime asks this before any work. */
int cuDriverGetVersion(int *version) { fputs("LAST_WORDS\\n", stderr); abort(); }
"""


def library(folder, name, code, *needed):
    folder.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", "-o", folder / name, "-xc", "-", "-xnone"]
    subprocess.run([*command, *needed], input=code, text=True, check=True)
    return folder / name


def driver(folder, free_bytes, name="libmock-cuda.so"):
    """Name it libcuda.so.1 only for another process: once loaded, it would stand in for all of this one."""
    code = DRIVER.replace("MEMORY", ", ".join(map(str, free_bytes))).replace("LAST_WORDS", LAST_WORDS)
    return library(folder, name, code)


def contexts_in_use(path):
    return ctypes.c_int.in_dll(ctypes.CDLL(str(path)), "in_use").value
