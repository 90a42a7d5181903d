// Starts hwloc without the back ends that are not wanted.
#pragma once

#include <hwloc.h>

#include <memory>
#include <string>
#include <vector>

namespace gpu_tuned {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// A topology that is yet to be loaded. The back ends that are `left_out`, such as "opencl", do not
// run, and their plug-ins are not opened. Throws std::system_error. For one thread at a time.
Hwloc start_hwloc(const std::vector<std::string>& left_out);

}  // namespace gpu_tuned
