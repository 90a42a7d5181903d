// Times as horizontal bars, in inline SVG. The page's style sheet gives the colours.
#pragma once

#include "commands/report/profile.hpp"

namespace gpu_tuned::tools::report {

struct Bar {
    std::string label;
    std::string detail;  // a smaller line below it; may be empty
    Times times;
    std::string value;  // after the bar
};

std::string bar_chart(std::string_view title, std::span<const Bar> bars);

}  // namespace gpu_tuned::tools::report
