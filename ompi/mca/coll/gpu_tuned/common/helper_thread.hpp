#pragma once

#include <functional>
#include <thread>

namespace gpu_tuned {

// A thread of the component's, which takes none of the application's signals. Throws
// std::system_error if there is none to be had.
[[nodiscard]] std::thread start_helper_thread(std::function<void()> work);

}  // namespace gpu_tuned
