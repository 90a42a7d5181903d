#pragma once

#include <span>
#include <string>

namespace gpu_tuned {

// "1-3, 7", from ascending numbers. Of a long list, only the start and a count.
std::string in_ranges(std::span<const int> numbers, int most_ranges = 16);

}  // namespace gpu_tuned
