// Times collective calls on the simulated cluster, one for each line of its input.
#include <charconv>
#include <iostream>
#include <sstream>
#include <stdexcept>

#include "common/text.hpp"
#include "decision/policy.hpp"
#include "interpreter.hpp"
#include "schedule_stats.hpp"
#include "topology/topology.hpp"
#include "workload.hpp"

namespace gpu_tuned::scaling {
namespace {

constexpr std::string_view usage = R"(usage: simulate gpu_tuned|ompi|mpich RANKS [RANKS_PER_NODE]

Answers each line of its input with a line of KEY=VALUE, or of "error: CAUSE":

  time COLLECTIVE BYTES [limit=SECONDS] [CHOICE]   simulate a call, for at most that long
  count COLLECTIVE BYTES [CHOICE]                  count gpu_tuned's messages and bytes
  model                                            give a fingerprint of the model

BYTES is the whole vector. CHOICE takes the place of gpu_tuned's fixed table:

  algorithm=NAME [fanout=N] [segment=BYTES] [max_requests=N] [channels=N]

With gpus=idle a call is one on host buffers in a job with GPUs, and with gpus=used one on device
buffers.
)";

template <class Number>
Number parse(std::string_view what, std::string_view text, Number least = 0) {
    Number value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size() || !(value >= least)) {
        throw std::invalid_argument(fmt::format("{} is no valid {}", in_quotes(text), what));
    }
    return value;
}

struct Request {
    Workload workload;
    double limit = Cluster::no_limit;
    const Algorithm* algorithm = nullptr;
    AlgorithmParams params{};
    bool job_has_gpus = false;
    bool on_gpu = false;

    void set(std::string_view key, std::string_view value) {
        if (key == "limit") {
            limit = parse<double>(key, value);
        } else if (key == "gpus") {
            if (value != "idle" && value != "used") {
                throw std::invalid_argument("gpus is idle or used, not " + in_quotes(value));
            }
            job_has_gpus = true;
            on_gpu = value == "used";
        } else if (key == "algorithm") {
            algorithm = find_algorithm(workload.query().collective, value);
            if (algorithm == nullptr) {
                throw std::invalid_argument("there is no algorithm " + in_quotes(value));
            }
            if (const auto restriction =
                    unmet_restriction(*algorithm, workload.query().attributes)) {
                throw std::invalid_argument(fmt::format("{} {}", value, *restriction));
            }
        } else if (key == "fanout") {
            params.fanout = parse<int>(key, value);
        } else if (key == "segment") {
            params.segment_bytes = parse<std::size_t>(key, value);
        } else if (key == "max_requests") {
            params.max_requests = parse<int>(key, value);
        } else if (key == "channels") {
            params.channels = std::min(parse<int>(key, value, 1), max_channels);
        } else {
            throw std::invalid_argument("there is no option " + in_quotes(key));
        }
    }

    void choose_if_open() {
        if (algorithm == nullptr) {
            if (params != AlgorithmParams{}) {
                throw std::invalid_argument("a choice needs algorithm=NAME");
            }
            const Choice choice = Policy(nullptr, {}, job_has_gpus).decide(workload.query()).choice;
            algorithm = choice.algorithm;
            params = choice.params;
        }
    }

    void build(Topology& topology, int rank, Schedule& schedule) const {
        topology.view_from(rank);
        build_schedule(*algorithm, {topology, workload.shape(rank), rank, params, true}, schedule);
    }
};

Request read_request(std::istream& words, Placement placement) {
    std::string name;
    std::string bytes;
    words >> name >> bytes;
    const auto collective = find_named<Collective>(collective_names, name);
    if (!collective) {
        throw std::invalid_argument("there is no collective " + in_quotes(name));
    }
    Request request{{*collective, parse<std::size_t>("size", bytes), placement}};
    for (std::string word; words >> word;) {
        std::string_view value = word;
        const std::string_view key = take_until(value, '=');
        request.set(key, value);
    }
    return request;
}

class Simulator {
public:
    Simulator(std::string_view library, Placement placement)
        : is_ours_(library == "gpu_tuned"),
          placement_(placement),
          topology_(0, placement.node_of_each_rank()),
          cluster_(placement, is_ours_ ? "default" : std::string(library),
                   is_ours_ ? Cluster::Program() : warm_up(placement)) {}

    void answer(std::istream& words) {
        std::string verb;
        words >> verb;
        if (verb == "model") {
            std::cout << "fingerprint=" << model_fingerprint();
        } else if (verb == "count" && is_ours_) {
            count(read_request(words, placement_));
        } else if (verb == "time") {
            const Request request = read_request(words, placement_);
            const auto seconds = is_ours_ ? time_schedules(request) : time_selector(request);
            std::cout << (seconds ? "seconds=" : "exceeds=") << seconds.value_or(request.limit);
        } else {
            throw std::invalid_argument("cannot " + in_quotes(verb));
        }
    }

private:
    void count(Request request) {
        request.choose_if_open();
        ScheduleStats stats(placement_);
        Schedule schedule;
        for (int rank = 0; rank < placement_.ranks; ++rank) {
            request.build(topology_, rank, schedule);
            stats.add(schedule, rank);
        }
        std::cout << "algorithm=" << request.algorithm->name << describe_extras(request.params)
                  << (request.params.channels > 1
                          ? fmt::format(" channels={}", request.params.channels)
                          : "")
                  << " messages=" << stats.messages() << " network_bytes=" << stats.network_bytes()
                  << " least_seconds=" << stats.least_seconds()
                  << " fingerprint=" << stats.fingerprint();
    }

    std::optional<double> time_schedules(Request request) {
        request.choose_if_open();
        const auto program = [&](int rank) {
            Schedule schedule;
            request.build(topology_, rank, schedule);
            interpret(schedule, rank, placement_, request.on_gpu);
        };
        return cluster_.time(program, request.limit);
    }

    std::optional<double> time_selector(const Request& request) {
        if (request.algorithm != nullptr || request.params != AlgorithmParams{} ||
            request.job_has_gpus) {
            throw std::invalid_argument("only gpu_tuned takes a choice");
        }
        return cluster_.time(program_of(request.workload), request.limit);
    }

    // Some algorithms find the nodes in their first call, which must not count. Under either
    // selector, a short or a long broadcast is among them.
    static Cluster::Program warm_up(Placement placement) {
        return [short_call = program_of({Collective::bcast, 1, placement}),
                long_call = program_of({Collective::bcast, 64 << 10, placement})](int rank) {
            short_call(rank);
            long_call(rank);
        };
    }

    // All ranks share one pair of buffers, which is hardly touched.
    static Cluster::Program program_of(const Workload& workload) {
        const auto buffers = std::make_shared_for_overwrite<std::byte[]>(2 * workload.bytes() + 1);
        return [=](int) { workload.call_mpi(buffers.get(), buffers.get() + workload.bytes()); };
    }

    bool is_ours_;
    Placement placement_;
    Topology topology_;
    Cluster cluster_;
};

int run(std::span<char*> arguments) {
    const std::string_view library = arguments.empty() ? "" : arguments[0];
    if ((arguments.size() != 2 && arguments.size() != 3) ||
        (library != "gpu_tuned" && library != "ompi" && library != "mpich")) {
        std::cerr << usage;
        return 2;
    }
    Placement placement{.ranks = parse<int>("number of ranks", arguments[1], 2)};
    if (arguments.size() == 3) {
        placement.ranks_per_node = parse<int>("number of ranks on a node", arguments[2], 1);
    }
    Simulator simulator(library, placement);
    int status = 0;
    for (std::string line; std::getline(std::cin, line);) {
        try {
            std::istringstream words(line);
            simulator.answer(words);
        } catch (const std::exception& error) {
            std::cout << "error: " << error.what();
            status = 1;
        }
        std::cout << '\n' << std::flush;
    }
    return status;
}

}  // namespace
}  // namespace gpu_tuned::scaling

int main(int argc, char** argv) {
    try {
        return gpu_tuned::scaling::run({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::cerr << "simulate: " << error.what() << '\n';
        return 2;
    }
}
