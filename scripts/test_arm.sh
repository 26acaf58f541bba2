#!/usr/bin/env bash
# Run the kernel tests on an emulated 64-bit Arm processor.
# Needs qemu-aarch64 (Debian's qemu-user), micromamba and pip. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
work=${EYESPOT_ARM_FOLDER:-$PWD/build/arm}

if [ ! -e "$work/ready" ]; then
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create --yes --quiet --no-pyc --prefix "$work/python" \
        --channel conda-forge --platform linux-aarch64 python=3.11 libstdcxx "sysroot_linux-aarch64>=2.28"
    python3 -m pip install --quiet --no-compile --target "$work/packages" --python-version 3.11 \
        --only-binary :all: --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
        --platform manylinux2014_aarch64 ".[search]" pytest hypothesis scikit-image \
        "opencv-contrib-python-headless==4.14.0.94"
    touch "$work/ready"
fi

# Only the files with kernel tests are named, so that the others' imports are not needed.
mapfile -t files < <(grep -rl "mark.kernels" tests --include "test_*.py" | sort)
PYTHONPATH=src:$work/packages EYESPOT_CACHE=$work/cache LD_LIBRARY_PATH=$work/python/lib \
    qemu-aarch64 -cpu cortex-a72 -L "$work/python/aarch64-conda-linux-gnu/sysroot" \
    "$work/python/bin/python3.11" -m pytest -m kernels "${files[@]}" "$@"
