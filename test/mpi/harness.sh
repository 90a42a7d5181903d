# shellcheck shell=bash
# Sourced by the *.tap scripts, which run from the build directory. Each check is one TAP test.
#
#     scenarios 5 --gpus random_calls             a job on 5 ranks
#     scenarios 2,2,1 --gpus random_calls         the same on three emulated nodes
#     check "what holds" FUNCTION ARGUMENT...     passes if FUNCTION succeeds
#
# The GPUs are HIP's, or CUDA's with GPU_TUNED_TEST_RUNTIME=cuda.
set -u

mpi_tests=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$PWD
run_scenarios=$build/test/mpi/run_scenarios
skip_status=77

# shellcheck source=scripts/environment.sh
source "$mpi_tests/../../scripts/environment.sh"
use_component "$build"
# shellcheck source=scripts/open-mpi.sh.in
source "$build/open-mpi.sh"
export MPIRUN=${MPIRUN:-mpirun}
# Start-up is quicker without the search for network hardware.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,uct
# Open MPI 5 complains of interfaces that cannot reach each other. Emulated nodes undo this.
export OMPI_MCA_btl_tcp_if_include=lo
# With Debian 13's file, mpirun crashes on a job of several programs.
[[ $ompi_version == 4.* ]] || export PMIX_MCA_mca_base_param_files=none
export HIPSIM_STRICT=1
# A symbol that nothing defines then fails every job, not just those that come to call it.
export LD_BIND_NOW=1
# Otherwise glibc returns each test case's buffers to the kernel, and a fifth of the time goes on page faults.
export MALLOC_TRIM_THRESHOLD_=$((1 << 30)) MALLOC_MMAP_THRESHOLD_=$((32 << 20))

scratch=$(mktemp -d)
output=$scratch/output
checks=0
trap 'rm -rf "$scratch"; echo "1..$checks"' EXIT

# A long run adds to the ordinary one, and need not repeat its checks.
is_long_run() { [[ ${GPU_TUNED_SWEEP-} == full ]]; }

job_seconds=${GPU_TUNED_JOB_SECONDS:-$(is_long_run && echo 900 || echo 300)}

# check DESCRIPTION COMMAND...
# COMMAND runs in a subshell that ends at its first failure. Its output is shown only then.
check() {
    local description=$1 status start=$SECONDS
    shift
    : >"$output"
    (
        set -e
        "$@"
    ) >"$scratch/log" 2>&1
    status=$?
    checks=$((checks + 1))
    case $status in
    0) echo "ok $checks - $description ($((SECONDS - start)) s)" ;;
    "$skip_status") echo "ok $checks - $description # SKIP $(tail -n 1 "$scratch/log")" ;;
    *)
        echo "not ok $checks - $description"
        cat "$scratch/log" "$output" | sed 's/^/    /'
        ;;
    esac
}

skip() {
    echo "$1"
    exit "$skip_status"
}

# "! COMMAND" would not end a check.
fails() {
    local status=0
    "$@" || status=$?
    ((status == 1))
}

needs_gpus() { use_simulator "$build" "${GPU_TUNED_TEST_RUNTIME-}" || exit "$skip_status"; }

# That major version, or a later one.
needs_open_mpi() { ((${ompi_version%%.*} >= $1)) || skip "needs Open MPI $1, and this is $ompi_version"; }

# With the parameters that have been exported. Parts of 6.0.0rc2 crash.
needs_stock_to_run() {
    [[ $ompi_version != 6.* ]] || launch 2 --mca coll ^gpu_tuned "$build/test/mpi/warm_calls" ||
        skip "this crashes without the component too"
}

needs_memory_gib() {
    local available
    available=$(awk '$1 == "MemAvailable:" { print int($2 / 1048576) }' /proc/meminfo)
    ((available >= $1)) || skip "needs $1 GiB of free memory"
}

needs_pretend_nodes() {
    [[ -e $scratch/nodes-work ]] || MPIRUN=true "$mpi_tests/mpirun-nodes" 1 true ||
        skip "emulated nodes need iproute2 and namespaces"
    touch "$scratch/nodes-work"
}

# use_pml ucx|cm LAYOUT: over TCP, on the loopback or the first interface of an emulated node.
use_pml() {
    local interface=lo
    [[ $2 != *,* ]] || interface=eth0
    export OMPI_MCA_pml=$1 OMPI_MCA_mpi_yield_when_idle=1
    export OMPI_MCA_pml_ucx_{tls,devices}=any OMPI_MCA_opal_common_ucx_{tls,devices}=any
    export UCX_TLS=self,sm,tcp UCX_NET_DEVICES=$interface
    export OMPI_MCA_mtl=ofi OMPI_MCA_{mtl_ofi,opal_common_ofi}_provider_include='tcp;ofi_rxm' FI_TCP_IFACE=$interface
}

# launch RANKS[,RANKS...] MPIRUN_ARGUMENT...
# Leaves the job's output in $output. Returns 1 if the job fails and 124 if it hangs.
launch() {
    local layout=$1 launcher=("$MPIRUN" -n "$1" --oversubscribe --bind-to none) status=0
    shift
    if [[ $layout == *,* ]]; then
        needs_pretend_nodes
        launcher=("$mpi_tests/mpirun-nodes" "$layout")
    fi
    echo "${launcher[*]} $*"
    timeout --kill-after=10 "$job_seconds" "${launcher[@]}" "$@" >"$output" 2>&1 </dev/null || status=$?
    sed -i 's/\x00//g' "$output" # Open MPI 5 ends its help messages with one
    if ((status == 124)); then
        echo "the job did not end in $job_seconds s"
        return 124
    fi
    ((status == 0))
}

# launch_scenarios LAYOUT [--mca NAME VALUE]... ARGUMENT...
launch_scenarios() {
    local layout=$1 parameters=()
    shift
    while [[ $1 == --mca ]]; do
        parameters+=("${@:1:3}")
        shift 3
    done
    [[ " $* " != *" --gpus "* ]] || needs_gpus
    launch "$layout" "${parameters[@]}" "$run_scenarios" "$@"
}

# with_gpus [VARIABLE=VALUE]... LAYOUT ARGUMENT...
with_gpus() {
    while [[ $1 == *=* ]]; do
        export "${1?}"
        shift
    done
    launch_scenarios "$@" --gpus
}

is_quiet_with_gpus() {
    with_gpus "$@"
    expect_lines 0 '^gpu_tuned:'
}

scenarios() { check "$1 ranks: ${*:2}" launch_scenarios "$@"; }

# expect_lines COUNT EXTENDED_REGEX
expect_lines() {
    local found
    found=$(grep -c -E -e "$2" "$output") || true
    if ((found != $1)); then
        echo "expected $1 line(s) like '$2', found $found"
        return 1
    fi
}
