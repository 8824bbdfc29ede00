# shellcheck shell=bash
# Each of the two runs its arguments as a case on a CUDA driver.

on_gpu() {
    compgen -G '/dev/nvidia[0-9]*' >/dev/null || [[ -e /dev/dxg ]] || skip "this host has no NVIDIA GPU"
    "$@"
}

on_stand_in() {
    export LD_LIBRARY_PATH=${builddir:?}/test/gpu/stand_in${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} WEFT_CUDA_DETECT=y
    "$@"
}
