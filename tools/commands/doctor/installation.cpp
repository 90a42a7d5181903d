#include "commands/doctor/installation.hpp"

#include <cstdlib>

namespace gpu_tuned::doctor {
namespace {

const char* moved(const char* variable, const char* configured) noexcept {
    const char* const directory = std::getenv(variable);
    return directory != nullptr && *directory != '\0' ? directory : configured;
}

}  // namespace

const Installation installation{
    GPU_TUNED_BIN_DIR,   GPU_TUNED_COMPONENT_DIR,
    GPU_TUNED_SHARE_DIR, GPU_TUNED_OMPI_VERSION,
    GPU_TUNED_MPIRUN,    moved("OPAL_PKGLIBDIR", GPU_TUNED_OMPI_PKGLIBDIR)};

}  // namespace gpu_tuned::doctor
