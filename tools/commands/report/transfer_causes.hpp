// Attributes each row's transfer time to what may have made it long.
#pragma once

#include "commands/report/profile.hpp"

namespace gpu_tuned::tools::report {

enum class TransferCause : std::uint8_t {
    ipc_failure,
    mixed_memory,
    no_shared_memory,
    no_kernel,
    staged_network,
    not_one_kernel,
    staged_short,
    overridden,
    short_calls,
    untuned,
};

// No time is given to two causes. Each cause's parts have the longest first.
std::map<TransferCause, std::vector<RowPart>> transfer_causes(const Profile& profile);

}  // namespace gpu_tuned::tools::report
