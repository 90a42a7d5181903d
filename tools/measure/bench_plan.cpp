#include "measure/bench_plan.hpp"

#include <cstdio>

#include "cli/output.hpp"
#include "measure/blocks.hpp"
#include "measure/implementation.hpp"
#include "mpi_job/failure.hpp"
#include "mpi_job/gpu_job.hpp"
#include "mpi_job/session.hpp"
#include "verify/communicator.hpp"

namespace gpu_tuned::measure {
namespace {

using namespace job;
using tools::Option;
using tools::UsageError;

// "MPI_INT32_T" and "int32" are the same.
std::string plain_name(std::string_view name) {
    std::string plain = lower_case(name);
    if (plain.starts_with("mpi_")) {
        plain.erase(0, 4);
    }
    if (plain.ends_with("_t")) {
        plain.resize(plain.size() - 2);
    }
    return plain == "half" ? "fp16" : plain == "bfloat16" ? "bf16" : plain;
}

// The oracle's inputs would round or overflow over many ranks, and a right result then look wrong.
// So products get factors whose powers repeat, and sums few terms other than 0.
Operation exact_at_any_scale(Operation operation) {
    const Operation usual = operation;
    if (plain_name(usual.name) == "prod") {
        operation.generate = [usual](Random& random, std::byte* item) {
            Bytes cube;
            do {
                usual.generate(random, item);
                cube.assign(item, item + usual.item_bytes);
                usual.combine(item, cube.data());
                usual.combine(item, cube.data());
            } while (!std::equal(cube.begin(), cube.end(), item));
        };
    } else if (plain_name(usual.name) == "sum") {
        operation.generate = [usual, ranks = world().size()](Random& random, std::byte* item) {
            const int most_terms = usual.item_bytes <= 2 ? 32 : 1024;
            usual.generate(random, item);
            if (random.below(ranks) >= most_terms) {
                std::fill_n(item, usual.item_bytes, std::byte{0});
            }
        };
    }
    return operation;
}

void reject_counts_beyond_int(const BenchPlan& plan, const Datatype& type) {
    const std::size_t elements = plan.max_bytes / type.size;
    for (const Collective collective : plan.collectives) {
        if (elements * (collective == Collective::alltoallw ? type.extent : 1) > INT_MAX) {
            throw UsageError(
                fmt::format("--max-bytes: {} of {} x {} needs counts that an int cannot hold",
                            name_of(collective), elements, type.name));
        }
    }
}

}  // namespace

tools::Options JobOptions::declare_job() {
    const auto on_gpus = [this](Option option) {
        return option.only_if([this] { return may_use_gpus || memory != Memory::host; },
                              "has no effect without --memory device, pinned or managed");
    };
    return {
        on_gpus(tools::runtime_option(runtime, false)),
        on_gpus(Option("--gpus N", most_gpus, "Share the first N GPUs of a node among its ranks", 1)
                    .by_default("all")),
        {"--timeout N", timeout, "Seconds after which a call has hung; 0 for never"}};
}

tools::Options BenchPlan::declare() {
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 40;
    const auto plain = [](std::string& name) {
        return [&name](const Option&, std::string_view text) { name = plain_name(text); };
    };
    const auto is_ordered = [this] { return min_bytes <= max_bytes; };
    return tools::Options{
               {"--coll NAME,...", collectives, "Collectives", collective_names},
               Option("-b,--min-bytes SIZE", min_bytes,
                      "Smallest size, of the vector or of all blocks", 1, most_bytes)
                   .only_if(is_ordered, "must be from 1 to --max-bytes"),
               Option("-e,--max-bytes SIZE", max_bytes, "Largest size", 1, most_bytes)
                   .only_if(is_ordered, "must be at least --min-bytes"),
               {"-f,--factor N", factor, "From one size to the next", 2, 1 << 20},
               Option("--type NAME", "", plain(type))
                   .suggest({"fp16", "bf16"}, "a predefined type, such as int32")
                   .by_default(type),
               {"--op NAME", "A predefined op, such as max (default: sum, if the type has it)",
                plain(op)},
               {"--memory KIND", memory, "",
                std::array{name_of(Memory::host), name_of(Memory::device), name_of(Memory::pinned),
                           name_of(Memory::managed)}}} +
           declare_job();
}

std::vector<std::size_t> BenchPlan::sizes() const {
    std::vector<std::size_t> all;
    for (std::size_t size = min_bytes; size < max_bytes; size *= factor) {
        all.push_back(size);
    }
    all.push_back(max_bytes);
    return all;
}

Operation operation_of(const BenchPlan& plan) {
    std::vector<Operation> all = half_operations(false);
    all.insert(all.end(), predefined_operations().begin(), predefined_operations().end());
    tools::Words known_ops;
    for (Operation& operation : all) {
        if (plain_name(operation.type->name) != plan.type) {
            continue;
        }
        operation.name = plain_name(operation.name);
        if (plan.op.empty() || operation.name == plan.op) {
            reject_counts_beyond_int(plan, *operation.type);
            return exact_at_any_scale(operation);
        }
        known_ops.push_back(operation.name);
    }
    throw UsageError(known_ops.empty()
                         ? fmt::format("--type: {} is neither fp16, bf16 nor a predefined type "
                                       "such as float, double, int32 or MPI_LONG",
                                       in_quotes(plan.type))
                         : fmt::format("--op: {} has no {} (it has {})", plan.type,
                                       in_quotes(plan.op), tools::joined(known_ops)));
}

void require_one_element(Collective collective, const BenchPlan& plan, const Operation& operation) {
    if (call_of(collective, plan.max_bytes, operation, plan.memory).count == 0) {
        throw UsageError(fmt::format("--max-bytes: the smallest {} of {} has {} bytes",
                                     name_of(collective), plan.type,
                                     blocks_in(collective, world_size()) * operation.type->size));
    }
}

Call call_of(Collective collective, std::size_t bytes, const Operation& operation, Memory memory,
             int ranks) {
    const std::size_t count = bytes / blocks_in(collective, ranks) / operation.type->size;
    return Call{.collective = collective,
                .count = collective == Collective::barrier ? 1 : count,
                .operation = operation}
        .on(memory);
}

std::size_t bytes_of(const Call& call) {
    return call.collective == Collective::barrier
               ? 0
               : call.count * blocks_in(call.collective, world_size()) * call.operation.type->size;
}

void require_gpu_tuned(Collective collective, Form form) {
    if (ranks_served_by_gpu_tuned(MPI_COMM_WORLD, collective, form) < world().size()) {
        throw CannotRun(fmt::format(
            "another component than coll/gpu_tuned serves {} {}; raise coll_gpu_tuned_priority",
            name_of(form), name_of(collective)));
    }
}

void notify(const std::string& message) {
    if (world_rank() == 0) {
        std::fputs(fmt::format("gpu-tuned: {}\n", message).c_str(), stderr);
    }
}

void start_job(const JobOptions& options) {
    const std::string failure = options.memory == Memory::host
                                    ? start_host_job()
                                    : start_gpu_job(options.runtime, options.most_gpus);
    if (!failure.empty()) {
        throw CannotRun(failure);
    }
}

tools::ExitCode run_session(std::string_view command, int timeout,
                            const std::function<tools::ExitCode()>& body) {
    const std::string warning = restore_component_path();
    const Session session(MPI_THREAD_SINGLE, timeout);
    if (!warning.empty()) {
        notify(warning);
    }
    try {
        if (world().size() == 1) {
            throw CannotRun(fmt::format(
                "it needs two ranks or more, as in `mpirun -n 8 gpu-tuned {}`", command));
        }
        now_in(std::string(command));
        return body();
    } catch (const UsageError& error) {
        notify(error.what());
        return tools::exit_usage;
    } catch (const CannotRun& error) {
        notify(fmt::format("{} cannot run: {}", command, error.what()));
        return tools::exit_cannot_run;
    } catch (const std::exception& error) {
        fail(error.what());  // perhaps on this rank alone, for which MPI_Finalize would wait
    }
}

tools::ExitCode run_job(std::string_view command, const JobOptions& options,
                        const std::function<tools::ExitCode()>& body) {
    return run_session(command, options.timeout, [&] {
        start_job(options);
        return body();
    });
}

}  // namespace gpu_tuned::measure
