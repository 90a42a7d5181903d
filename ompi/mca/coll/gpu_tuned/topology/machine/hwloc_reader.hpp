// Machines from hwloc. The component loads a topology of its own, since Open MPI's may belong to
// another hwloc than ours, and may have been stripped of devices by the launcher.
#pragma once

#include <string>

#include "common/input_file.hpp"
#include "topology/machine/machine.hpp"

namespace gpu_tuned {

// Each costs more than the one before. NVLinks take NVIDIA's management library, and
// `everything` adds the models of devices.
enum class Extent : std::uint8_t { processors, devices, devices_and_nvlinks, everything };

// Both throw std::runtime_error with the cause.
Machine discover_machine(Extent extent);
Machine read_machine(const std::string& xml_path, Pipes pipes = Pipes::refused);

}  // namespace gpu_tuned
