#include "bootstrap/gpu_presence.hpp"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace gpu_tuned {

bool has_gpu_library() {
    const auto is_of_gpus = [](dl_phdr_info* library, std::size_t /*size*/, void* /*unused*/) {
        return static_cast<int>(std::strstr(library->dlpi_name, "libamdhip64") != nullptr ||
                                std::strstr(library->dlpi_name, "libcuda") != nullptr);
    };
    return dl_iterate_phdr(is_of_gpus, nullptr) != 0;
}

// AMD's, NVIDIA's, and either under WSL.
bool has_gpu_driver() {
    return std::ranges::any_of(std::array{"/dev/kfd", "/dev/nvidiactl", "/dev/dxg"},
                               [](const char* path) { return access(path, F_OK) == 0; });
}

}  // namespace gpu_tuned
