// xGMI links as AMD's kernel driver lists them. Unlike HIP, it gives their widths, and also knows
// the GPUs that *_VISIBLE_DEVICES hides.
#pragma once

#include <string>
#include <vector>

#include "topology/machine/machine.hpp"

namespace gpu_tuned {

// Each link from both its ends. What cannot be read is left out.
std::vector<GpuLink> read_kfd_links(const std::string& nodes = "/sys/class/kfd/kfd/topology/nodes");

}  // namespace gpu_tuned
