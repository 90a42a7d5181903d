# shellcheck shell=bash
# Sourced by the tests of bench and tune.
# shellcheck source=test/mpi/harness.sh
source "$(dirname "$0")/../mpi/harness.sh"

export OMPI_MCA_mpi_yield_when_idle=1
# Or mpirun takes two seconds over each job that fails.
export OMPI_MCA_odls_base_sigkill_timeout=0 PRTE_MCA_odls_base_sigkill_timeout=0
mpirun_options=()

# job STATUS RANKS ARGUMENT...
# Leaves the output of gpu-tuned in $output, or its stdout in $stdout if that is set.
job() {
    local status=0
    : >"$output"
    timeout --kill-after=10 "$job_seconds" "$MPIRUN" -n "$2" --oversubscribe --bind-to none \
        "${mpirun_options[@]}" gpu-tuned "${@:3}" >>"${stdout-$output}" 2>>"$output" </dev/null || status=$?
    ((status == $1)) || { echo "exit status $status, not $1" && false; }
}

sabotage() { mpirun_options+=(-x "LD_PRELOAD=$build/test/cli/.libs/sabotage.so" -x "SABOTAGE=$1"); }

# refuses MESSAGE ARGUMENT...: before MPI_Init, and so without mpirun.
refuses() {
    local status=0
    gpu-tuned "${@:2}" >"$output" 2>&1 || status=$?
    ((status == 2))
    expect_lines 1 "$1"
}
