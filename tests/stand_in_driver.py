"""A stand-in for NVIDIA's driver: a real shared library, so that the C calls are tested too."""

import shutil
import subprocess
import sys

import pytest

_SOURCE = """
#include <stdio.h>
int cuInit(unsigned flags) { return flags ? 1 : STATUS; }
int cuDriverGetVersion(int *version) { *version = CUDA; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = 7; return ordinal ? 101 : 0; }
int cuDeviceGetName(char *name, int length, int device) {
    snprintf(name, length, "NVIDIA T400");
    return device == 7 ? 0 : 101;
}
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? CAPABILITY / 10 : attribute == 76 ? CAPABILITY % 10 : -1;
    return device == 7 ? 0 : 101;
}
"""


def build_driver(folder, status=0, cuda=13000, capability=75):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("the stand-in driver needs Linux and a C compiler")
    path = folder / "libcuda.so.1"
    facts = [f"-DSTATUS={status}", f"-DCUDA={cuda}", f"-DCAPABILITY={capability}"]
    command = ["cc", "-shared", "-fPIC", *facts, "-o", path, "-x", "c", "-"]
    subprocess.run(command, input=_SOURCE, text=True, check=True)
    return path
