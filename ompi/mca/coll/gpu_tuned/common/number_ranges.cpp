#include "common/number_ranges.hpp"

#include "common/text.hpp"

namespace gpu_tuned {

std::string in_ranges(std::span<const int> numbers, int most_ranges) {
    std::string text;
    std::size_t first = 0;
    for (int range = 0; range < most_ranges && first < numbers.size(); ++range) {
        std::size_t last = first;
        while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) {
            ++last;
        }
        text += (first > 0 ? ", " : "") + std::to_string(numbers[first]);
        text += last > first ? "-" + std::to_string(numbers[last]) : "";
        first = last + 1;
    }
    return first < numbers.size() ? fmt::format("{} and {} more", text, numbers.size() - first)
                                  : text;
}

}  // namespace gpu_tuned
