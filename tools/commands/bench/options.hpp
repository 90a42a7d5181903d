// The command line of bench.
#pragma once

#include "commands/bench/report.hpp"
#include "measure/bench_plan.hpp"
#include "measure/bench_runner.hpp"

namespace gpu_tuned::bench {

struct BenchOptions {
    measure::BenchPlan plan{{}, {Collective::allreduce}};
    std::vector<Pattern> patterns;  // if any, they are timed in place of collectives
    int window = 64;
    int peer = 0;                  // if not given
    std::vector<job::Form> forms;  // empty if not given
    bool in_place = false;
    int root = 0;
    int rounds = 9;
    int iterations = 0;  // if not given
    std::string nccl;
    int time_limit = 0;
    bool csv = false;
    bool json = false;

    tools::Options declare();

    // The blocking form comes first.
    [[nodiscard]] std::vector<job::Form> forms_or(job::Form usual) const;
    [[nodiscard]] Layout layout() const;
    [[nodiscard]] measure::IterationLimits limits(const job::Deadline& deadline) const;
};

}  // namespace gpu_tuned::bench
