#include "commands/report/bar_chart.hpp"

#include <cmath>

#include "commands/report/markup.hpp"
#include "commands/report/wording.hpp"
#include "common/text.hpp"

namespace gpu_tuned::tools::report {
namespace {

// In pixels. Labels are monospaced, so a count of characters says what fits.
constexpr int chart_width = 1000;
constexpr int label_width = 450;
constexpr int plot_width = 425;
constexpr int axis_height = 24;
constexpr int bar_height = 16;
constexpr std::size_t label_characters = 58;
constexpr std::size_t detail_characters = 62;

// 1, 2 or 5 times a power of ten, so that at most five steps span `longest`.
double tick_step(double longest) {
    const double power = std::pow(10, std::floor(std::log10(longest / 5)));
    for (const double factor : {1, 2, 5}) {
        if (5 * factor * power >= longest) {
            return factor * power;
        }
    }
    return 10 * power;
}

std::string axis(double longest, int height) {
    const double step = tick_step(longest);
    std::string svg;
    for (int tick = 0; tick * step <= longest * 1.001; ++tick) {
        svg += fmt::format(R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"/>)"
                           R"(<text class="tick" x="{0:.1f}" y="14">{3}</text>)",
                           label_width + plot_width * tick * step / longest, axis_height - 4,
                           height, time_text(tick * step));
    }
    return svg + '\n';
}

std::string bar_at(const Bar& bar, int middle, double longest) {
    const double waiting = plot_width * bar.times.waiting / longest;
    const double transfer = plot_width * bar.times.transfer / longest;
    const auto rectangle = [&](std::string_view kind, double x, double width) {
        return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}"/>)",
                           kind, label_width + x, middle - bar_height / 2, width, bar_height);
    };
    const auto text = [&](std::string_view kind, double x, int below, std::string_view words) {
        return element(fmt::format(R"(text class="{}" x="{:.1f}" y="{}")", kind, x, middle + below),
                       words);
    };
    std::string svg = "<g>" + element("title", bar.label + " " + bar.detail);
    svg += text("label", label_width - 10, bar.detail.empty() ? 4 : -3,
                shortened(bar.label, label_characters));
    if (!bar.detail.empty()) {
        svg += text("detail", label_width - 10, 12, shortened(bar.detail, detail_characters));
    }
    return svg + rectangle("waiting", 0, waiting) + rectangle("transfer", waiting, transfer) +
           text("value", label_width + waiting + transfer + 6, 4, bar.value) + "</g>\n";
}

}  // namespace

std::string bar_chart(std::string_view title, std::span<const Bar> bars) {
    double longest = 1e-6;
    int pitch = 24;
    for (const Bar& bar : bars) {
        longest = std::max(longest, bar.times.total());
        pitch = bar.detail.empty() ? pitch : 38;
    }
    const int height = axis_height + pitch * static_cast<int>(bars.size());
    std::string svg = fmt::format(
        R"(<div class="wide"><svg role="img" aria-label="{0}" width="{1}" height="{2}" )"
        R"(viewBox="0 0 {1} {2}">)",
        escaped(title), chart_width, height);
    svg += axis(longest, height);
    int middle = axis_height + pitch / 2;
    for (const Bar& bar : bars) {
        svg += bar_at(bar, middle, longest);
        middle += pitch;
    }
    return svg + "</svg></div>\n";
}

}  // namespace gpu_tuned::tools::report
