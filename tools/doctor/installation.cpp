#include "doctor/installation.hpp"

namespace gpu_tuned::doctor {

const Installation installation{GPU_TUNED_COMPONENT_DIR,  GPU_TUNED_SHARE_DIR,
                                GPU_TUNED_OMPI_VERSION,   GPU_TUNED_MPIRUN,
                                GPU_TUNED_OMPI_PKGLIBDIR, GPU_TUNED_OMPI_SYSCONFDIR};

}  // namespace gpu_tuned::doctor
