#include "verify/test_case.hpp"

#include <algorithm>

#include "mpi_job/tool_interface.hpp"

namespace gpu_tuned::job {
namespace {

unsigned long long calls_so_far(Collective collective) { return read_counter(collective, "calls"); }

Arguments arguments_for(const Call& call, const Side& side, const std::vector<Bytes>& before,
                        const std::vector<Bytes>& after) {
    std::vector<std::size_t> block_bytes(before.size());
    for (std::size_t block = 0; block < before.size(); ++block) {
        block_bytes[block] = std::max(before[block].size(), after[block].size());
    }
    if (call.collective == Collective::exscan && !before.empty()) {
        block_bytes = {call.count * call.operation.type->size};  // rank 0 expects nothing in it
    }
    return block_bytes.empty() ? Arguments() : Arguments(call, side, block_bytes);
}

std::string compare(const char* which, const Operation& operation, const Arguments& arguments,
                    const std::vector<Bytes>& wanted) {
    if (!arguments.buffer) {
        return {};
    }
    auto [found, damage] = arguments.buffer->load();
    for (std::size_t block = 0; block < wanted.size(); ++block) {
        if (operation.normalise) {
            for (std::size_t at = 0; at < wanted[block].size(); at += operation.item_bytes) {
                operation.normalise(&found[block][at]);
            }
        }
        const std::ptrdiff_t wrong = first_difference(wanted[block], found[block]);
        if (wrong >= 0) {
            return fmt::format("block {} of the {} buffer has {} for {} at packed byte {} of {}",
                               block, which, std::to_integer<int>(found[block][wrong]),
                               std::to_integer<int>(wanted[block][wrong]), wrong,
                               wanted[block].size());
        }
    }
    return damage;
}

}  // namespace

TestCase::TestCase(const Communicator& comm, Call call)
    : comm_(comm), call_(std::move(call)), seed_(comm.next_seed()) {
    if (call_.collective == Collective::reduce_local) {
        call_.form = Form::blocking;  // it has no other
    }
    announce();
    contents_ = expected_contents(call_, comm.rank(), comm.size(), seed_);
    send_ = arguments_for(call_, call_.send, contents_.sent, contents_.sent);
    receive_ = arguments_for(call_, call_.receive, contents_.before, contents_.after);
    for (int rank = 0; rank < comm.size(); ++rank) {
        block_counts_.push_back(static_cast<int>(call_.count_of(rank, rank)));
    }
    store();
    if (call_.form == Form::persistent) {
        issue(call_, send_, receive_, block_counts_, comm.handle(), &request_);
    } else if (call_.form == Form::graph) {
        expect_served([&] {
            graph_.emplace(
                [&] { issue(call_, send_, receive_, block_counts_, comm.handle(), nullptr); });
        });
    }
}

TestCase::~TestCase() {
    if (request_ != MPI_REQUEST_NULL) {
        MPI_Request_free(&request_);
    }
}

void TestCase::announce() const {
    now_testing(fmt::format("{}; {}", call_.describe(), comm_.describe(call_.collective)));
}

void TestCase::store() {
    if (send_.buffer) {
        send_.buffer->store(contents_.sent);
    }
    if (receive_.buffer) {
        receive_.buffer->store(contents_.before);
    }
}

void TestCase::refill() {
    seed_ = Random{seed_}.next();
    contents_ = expected_contents(call_, comm_.rank(), comm_.size(), seed_);
    store();
}

bool TestCase::is_trivial() const {
    if (call_.collective == Collective::barrier || call_.collective == Collective::bcast) {
        return comm_.size() == 1 || (call_.collective == Collective::bcast && call_.count == 0);
    }
    const auto is_empty = [](const Bytes& block) { return block.empty(); };
    return std::ranges::all_of(contents_.sent, is_empty) &&
           std::ranges::all_of(contents_.before, is_empty) &&
           std::ranges::all_of(contents_.after, is_empty);
}

void TestCase::start() {
    announce();
    if (graph_) {
        return graph_->launch();
    }
    expect_served([&] {
        if (call_.form == Form::persistent) {
            MPI_Start(&request_);
        } else {
            issue(call_, send_, receive_, block_counts_, comm_.handle(), &request_);
        }
    });
}

void TestCase::expect_served(const std::function<void()>& action) const {
    const unsigned long long before = calls_so_far(call_.collective);
    action();
    const unsigned long long served = calls_so_far(call_.collective) - before;
    expect(served > 0 || is_trivial(), "gpu_tuned did not serve it");
    expect(served <= 1 || call_.among_internal_calls, "gpu_tuned counted it {} times", served);
}

void TestCase::wait() {
    announce();
    if (is_on_stream(call_.form)) {
        gpu_runtime().finish();
    } else {
        MPI_Wait(&request_, MPI_STATUS_IGNORE);
    }
}

bool TestCase::test() {
    int done = 0;
    MPI_Test(&request_, &done, MPI_STATUS_IGNORE);
    return done != 0;
}

void TestCase::overwrite_input() {
    for (Bytes& block : contents_.sent) {
        std::ranges::fill(block, std::byte{0});
    }
    if (send_.buffer) {
        send_.buffer->store(contents_.sent);
    }
}

std::string TestCase::fault() const {
    announce();
    const std::string in_result = compare("receive", call_.operation, receive_, contents_.after);
    return in_result.empty() ? compare("send", call_.operation, send_, contents_.sent) : in_result;
}

void TestCase::verify() const {
    const std::string found = fault();
    expect(found.empty(), "{}", found);
}

}  // namespace gpu_tuned::job
