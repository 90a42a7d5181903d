# shellcheck shell=bash
# Makes a build tree usable without installing it. Shared by ./dev and the tests.

# configured_component_path SYSCONFDIR
# Prints the component path from Open MPI's parameter files, which the environment would hide.
# Asking ompi_info would cost more time than starting a small job.
configured_component_path() {
    local file line setting='^[[:space:]]*mca_base_component_path[[:space:]]*=[[:space:]]*(.*[^[:space:]])'
    for file in "${HOME-}/.openmpi/mca-params.conf" "$1/openmpi-mca-params.conf"; do
        [[ -r $file ]] || continue
        while IFS= read -r line || [[ $line ]]; do
            if [[ $line =~ $setting ]]; then
                echo "${BASH_REMATCH[1]}"
                return
            fi
        done <"$file"
    done
}

# use_component BUILD
use_component() {
    local wanted directory path='' ompi_version ompi_mpirun ompi_sysconfdir
    # shellcheck source=scripts/open-mpi.sh.in
    source "$1/open-mpi.sh"
    IFS=: read -ra wanted <<<"$1/components:${OMPI_MCA_mca_base_component_path:-$(configured_component_path "$ompi_sysconfdir")}"
    # Open MPI ends its search at the first directory that does not exist.
    for directory in "${wanted[@]}"; do
        if [[ -d $directory ]]; then
            path+=$directory:
        fi
    done
    # Setting the path replaces the default, whose two parts Open MPI knows by these names.
    export OMPI_MCA_mca_base_component_path=${path}SYSTEM_DEFAULT:USER_DEFAULT
    # Open MPI 5's mpirun would give that path to PMIx too, which objects to every file on it.
    # An empty value would crash mpirun as it starts another node.
    if [[ $ompi_version != 4.* ]]; then
        export PMIX_MCA_mca_base_component_path=${PMIX_MCA_mca_base_component_path:-:}
    fi
    if [[ $ompi_mpirun && ! $(command -v mpirun) -ef $ompi_mpirun ]]; then
        PATH=${ompi_mpirun%/*}:$PATH
    fi
    export PATH=$1/tools:$PATH
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}

# use_simulator BUILD [hip|cuda]
use_simulator() {
    local library
    case ${2:-hip} in
    hip) library=$1/test/gpusim/lib/libamdhip64.so.5 ;;
    cuda) library=$1/test/gpusim/cuda/lib/libcuda.so.1 ;;
    *)
        echo "there is no simulator of '$2', only of hip and cuda" >&2
        return 2
        ;;
    esac
    if [[ ! -e $library ]]; then
        echo "the simulator $library has not been built" >&2
        return 1
    fi
    export LD_LIBRARY_PATH=${library%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export OMPI_MCA_coll_gpu_tuned_expect_gpus=1 # they have no driver for MPI_Init to find
}
