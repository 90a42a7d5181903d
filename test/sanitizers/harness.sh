# shellcheck shell=bash
# Makes the scenarios of test/mpi/harness.sh run on the component of BUILD/$sanitizer.

# shellcheck source=test/mpi/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../mpi/harness.sh"

instrumented=$build/${sanitizer:?}
export OMPI_MCA_mca_base_component_path=${OMPI_MCA_mca_base_component_path/"$build"/"$instrumented"}
# Reports come at exit too, and name whichever library has an address then. So none is unloaded, or
# the component could get the place of one of PMIx's or hwloc's plug-ins, and be blamed for its leaks.
cc -shared -fPIC -x c - -o "$scratch/no_dlclose.so" <<<'int dlclose(void* library) { return 0; }'

# The ranks get the sanitizer's library, and mpirun does not.
runtime=$(ldd "$instrumented/components/mca_coll_gpu_tuned.so" | awk "/lib$sanitizer/ { print \$3 }")
# shellcheck disable=SC2016 # the script expands them
printf '#!/bin/bash\nLD_PRELOAD=%q:%q:$LD_PRELOAD exec %q "$@"\n' "$runtime" "$scratch/no_dlclose.so" \
    "$run_scenarios" >"$scratch/rank"
chmod +x "$scratch/rank"
run_scenarios=$scratch/rank

unit_tests() { "$instrumented/$1" >"$output" 2>&1; }
