// Reads the PTX that the component holds. No GPU runs it here.
#include <sstream>
#include <string>

#include "../harness.hpp"
#include "kernels/embed/device_code.hpp"
#include "kernels/embed/nvidia_ptx.hpp"

using gpu_tuned::kernels::nvidia_ptx;
using gpu_tuned::kernels::ptx_of_kernel;

namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

bool has_wide(const std::string& ptx, const std::string& access) {
    return has(ptx, access + ".global.v4.b32") || has(ptx, access + ".global.v2.b64") ||
           has(ptx, access + ".global.v4.u32") || has(ptx, access + ".global.v4.f32");
}

}  // namespace

TEST(ptx, of_one_kernel_keeps_all_but_the_other_kernels) {
    constexpr std::string_view module =
        "head\n.visible .entry sum_2(a)\n{ { x } }\n.func f()\n{ y }\n"
        ".visible .entry sum(b)\n{ {\n}\n z }\ntail";
    ck_assert(ptx_of_kernel(module, "sum") ==
              "head\n\n.func f()\n{ y }\n.visible .entry sum(b)\n{ {\n}\n z }\ntail");
    ck_assert(ptx_of_kernel(module, "su").empty() && ptx_of_kernel("", "sum").empty());
}

// Without ".rn", the driver's assembler may fuse a product with a sum.
TEST(ptx, rounds_every_operation_and_keeps_denormals) {
    std::istringstream words{std::string(nvidia_ptx())};
    int rounded = 0;
    for (std::string word; words >> word;) {
        ck_assert_msg(!has(word, ".ftz") && !has(word, ".approx"), "%s", word.c_str());
        if (has(word, ".f16") || has(word, ".f32") || has(word, ".f64")) {
            const std::string operation = word.substr(0, word.find('.'));
            ck_assert_msg(operation != "fma" && operation != "mad", "%s", word.c_str());
            if (operation == "add" || operation == "sub" || operation == "mul") {
                ck_assert_msg(has(word, ".rn."), "%s", word.c_str());
                ++rounded;
            }
        }
    }
    ck_assert((rounded == 0) == nvidia_ptx().empty());
}

// A GPU faults on an access that is not aligned to its size.
TEST(ptx, sums_go_by_128_bits_when_aligned_and_by_bytes_when_not) {
    for (const std::string type : {"f32", "f64", "f16", "bf16", "e4m3", "e5m2"}) {
        const std::string ptx = ptx_of_kernel(nvidia_ptx(), "gpu_tuned_sum_" + type);
        const bool is_wide = has_wide(ptx, "ld") && has_wide(ptx, "st");
        const bool has_bytes = has(ptx, "st.global.b8") || has(ptx, "st.global.u8");
        ck_assert_msg((is_wide && has_bytes) || nvidia_ptx().empty(), "%s", type.c_str());
    }
}

TEST(ptx, allows_blocks_as_large_as_those_launched) {
    constexpr std::string_view bound = ".maxntid ";
    const std::string ptx = ptx_of_kernel(nvidia_ptx(), "gpu_tuned_sum_f32");
    gpu_tuned::kernels::ReduceArguments args{};
    args.bytes = std::size_t{1} << 40;
    ck_assert(nvidia_ptx().empty() || std::stoul(ptx.substr(ptx.find(bound) + bound.size())) >=
                                          grid_for(args).threads_per_block);
}
