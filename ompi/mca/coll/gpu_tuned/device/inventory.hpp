// What the loaded runtime says of its GPUs. None of this makes a context on any of them, and all of
// it is only to be asked when runtime_in_use().
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace gpu_tuned::device {

int visible_gpu_count();
// The calling thread's; 0 unless the application has chosen another.
int current_gpu();
// Such as "0000:c1:00.0"; empty if unknown.
std::string bus_id_of(int gpu);

// The pairs that xGMI or NVLink joins in one hop. Neither runtime tells a link's width.
std::vector<std::pair<int, int>> linked_gpus();

}  // namespace gpu_tuned::device
