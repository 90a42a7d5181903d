#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gpu_tuned {

enum class CallForm : std::uint8_t { blocking, non_blocking, persistent };

// As a job's report has them, and as the commands take them.
inline constexpr std::array call_form_names{"blocking", "non-blocking", "persistent"};

constexpr std::string_view name_of(CallForm form) {
    return call_form_names[static_cast<std::size_t>(form)];
}

}  // namespace gpu_tuned
