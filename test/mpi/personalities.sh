# shellcheck shell=bash
# Runs checks on the simulator as HIP 5, 6 and 7 and as CUDA. To be sourced after harness.sh.

personalities=(5 6 7 cuda)
turn=0

as_personality() {
    if [[ $1 == cuda ]]; then
        export GPU_TUNED_TEST_RUNTIME=cuda
    else
        export HIPSIM_VERSION=$1
    fi
    "${@:2}"
}

# under_next DESCRIPTION COMMAND...: takes the personalities in turn.
under_next() {
    local personality=${personalities[turn++ % ${#personalities[@]}]}
    check "$1, as $personality" as_personality "$personality" "${@:2}"
}

# The same, but a long run takes them all.
under_each() {
    under_next "$@"
    if is_long_run; then
        for _ in "${personalities[@]:1}"; do
            under_next "$@"
        done
    fi
}

# says NOTICES LAYOUT ARGUMENT...: the scenarios pass, and the component prints that many lines.
says() {
    local full=()
    is_long_run && full=(--full)
    needs_gpus
    launch_scenarios "${@:2}" "${full[@]}"
    expect_lines "$1" '^gpu_tuned: '
}

# For calls that have to map the buffers themselves, or scratch, from 1 MiB on.
host_driven() {
    export OMPI_MCA_coll_gpu_tuned_one_kernel_max_bytes=0
    "$@"
}
