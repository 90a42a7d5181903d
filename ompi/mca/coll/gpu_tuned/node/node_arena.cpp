#include "node/node_arena.hpp"

#include <algorithm>

#include "common/random_token.hpp"
#include "node/node_region.hpp"

namespace gpu_tuned {

NodeArena::NodeArena(const Process& process, std::size_t ranks, int numa_node)
    : arena(std::min(process.settings->shared_memory_limit, SIZE_MAX / ranks) * ranks,
            NodeRegion::bytes_for(ranks)),
      slots(arena, process.has_threads, numa_node) {
    root().id = random_token();
    directory().initialize();
    gpus().initialize(ranks);
}

NodeArena::NodeArena(const Process& process, Descriptor file, int numa_node)
    : arena(std::move(file)), slots(arena, process.has_threads, numa_node) {}

}  // namespace gpu_tuned
