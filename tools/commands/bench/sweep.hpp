// Goes from small sizes to large ones, for as long as there is time.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "mpi_job/deadline.hpp"

namespace gpu_tuned::bench {

struct Size {
    std::size_t bytes = 0;  // as the row has it
    std::size_t work = 0;   // what the time grows with, in any unit. Not 0
};

// Times the size with that index, and returns SizeResults::seconds_per_iteration().
using MeasureSize = std::function<double(std::size_t index, job::Deadline share)>;

// Collective. Returns the bytes from which it left sizes out, if it did.
std::optional<std::size_t> sweep(std::span<const Size> sizes, const job::Deadline& deadline,
                                 const MeasureSize& measure);

}  // namespace gpu_tuned::bench
