#include "device/inventory.hpp"

#include "device/discovery.hpp"

namespace gpu_tuned::device {

int visible_gpu_count() { return loaded_runtime()->gpu_count(); }

int current_gpu() { return loaded_runtime()->current_gpu(); }

std::string bus_id_of(int gpu) { return loaded_runtime()->pci_bus_id(gpu); }

std::vector<std::pair<int, int>> linked_gpus() {
    Runtime& runtime = *loaded_runtime();
    std::vector<std::pair<int, int>> pairs;
    for (int gpu = 0; gpu < runtime.gpu_count(); ++gpu) {
        for (int peer = gpu + 1; peer < runtime.gpu_count(); ++peer) {
            if (runtime.has_direct_link(gpu, peer)) {
                pairs.emplace_back(gpu, peer);
            }
        }
    }
    return pairs;
}

}  // namespace gpu_tuned::device
