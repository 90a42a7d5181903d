// Reads what a part has printed, and concludes whether it passed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "commands/check_machine/process.hpp"
#include "rules/formats/json_tree.hpp"

namespace gpu_tuned::check_machine {

// A part is `skipped` if it does not apply to the machine, and `not_run` if it should have run.
enum class Result : std::uint8_t { passed, failed, skipped, not_run };

struct Outcome {
    Result result = Result::not_run;
    std::string reason;  // one line: the evidence of a pass, or else the cause
    std::vector<std::string> details{};
    std::vector<std::string> notices{};  // the component's
    std::optional<JsonValue> report{};   // what the part's command printed
    bool is_cut_short = false;           // cases or sizes were left out for lack of time
};

// Which command a part runs, and so what it has to show.
enum class Kind : std::uint8_t {
    gpu_list,
    doctor,
    selftest,
    host_bench,
    device_bench,
    nccl_bench,
    p2p_bench
};

struct PartRun {
    ExitStatus status;
    int time_limit = 0;
    std::string output;
    std::string log;
};

Outcome evaluate(Kind kind, const PartRun& run, bool nccl_is_required);

struct Gpus {
    int count = 0;
    std::string models;   // "8 x MODEL"
    std::string runtime;  // its version and its library's path
};

// From the report of a Kind::gpu_list that has passed.
Gpus gpus_in(const JsonValue& report);

}  // namespace gpu_tuned::check_machine
