#include "support/staged_test_case.hpp"

#include <algorithm>
#include <utility>

#include "support/job.hpp"
#include "verify/forms.hpp"

namespace gpu_tuned::test {
namespace {

using enum Collective;

int index_in(const std::vector<int>& ranks, int rank) {
    const auto found = std::ranges::find(ranks, rank);
    return found == ranks.end() ? MPI_PROC_NULL : static_cast<int>(found - ranks.begin());
}

void expect_contents(const Arguments& side, const std::vector<Bytes>& wanted, const char* what) {
    const auto [found, damage] = side.buffer->load();
    expect(damage.empty(), "{}", damage);
    for (std::size_t index = 0; index < wanted.size(); ++index) {
        const std::ptrdiff_t wrong = first_difference(wanted[index], found[index]);
        expect(wrong < 0, "byte {} in block {} of the {} is wrong", wrong, index, what);
    }
}

std::vector<MPI_Aint> offsets_of(const Arguments& side) {
    return {side.displacements.begin(), side.displacements.end()};
}

}  // namespace

StagedTestCase::StagedTestCase(const Peers& peers, const Call& call, std::uint64_t seed)
    : peers_(peers), call_(call), seed_(seed), world_root_(call.root), count_(call.count) {
    now_testing(fmt::format("{}{}",
                            peers.own_group.empty() ? "among neighbours, " : "between groups, ",
                            call.describe()));
    MPI_Comm_rank(MPI_COMM_WORLD, &me_);
    MPI_Comm_set_errhandler(peers.comm, MPI_ERRORS_RETURN);  // so that a failure names its case
    call_.root = me_ == world_root_ ? MPI_ROOT : index_in(peers.sources, world_root_);
    define();
    send_ = arguments_for(call_.send, sent_);
    receive_ = arguments_for(call_.receive, after_);
    if (call_.collective == reduce && me_ == world_root_) {
        send_.type = receive_.type;  // where issue() looks for it
    }
    send_offsets_ = offsets_of(send_);
    receive_offsets_ = offsets_of(receive_);
    store();
    if (call_.form == Form::persistent) {
        issue_call();
    }
}

StagedTestCase::~StagedTestCase() {
    if (request_ != MPI_REQUEST_NULL) {
        MPI_Request_free(&request_);
    }
}

Bytes StagedTestCase::message(int from, int to, std::size_t count) const {
    Random random{seed_, static_cast<std::uint64_t>(from), static_cast<std::uint64_t>(to)};
    Bytes bytes(count * call_.operation.type->size);
    for (std::size_t offset = 0; offset < bytes.size(); offset += call_.operation.item_bytes) {
        call_.operation.generate(random, &bytes[offset]);
    }
    return bytes;
}

// A block that belongs to MPI_PROC_NULL has contents too, which must stay.
Bytes StagedTestCase::block(int from, int to) const {
    return message(from, to, call_.count_of(from, to));
}

void StagedTestCase::define() {
    has_op(call_.collective) ? define_reduction() : define_move();
    if (call_.collective == bcast && call_.root == MPI_ROOT) {
        before_ = after_ = std::exchange(sent_, {});  // issue() passes the receive buffer
    }
}

void StagedTestCase::define_move() {
    const Collective collective = call_.collective;
    const bool scatters = collective == scatter || collective == scatterv;
    const bool from_root = scatters || collective == bcast;
    const bool personal =
        scatters || collective == alltoall || collective == alltoallv || collective == alltoallw;
    const bool rooted = has_root(collective);
    const bool is_root = call_.root == MPI_ROOT;
    const bool is_member = call_.root >= 0;

    sent_ = before_ = after_ = {};
    if (!rooted || (from_root ? is_root : is_member)) {
        for (const int to : personal ? peers_.destinations : std::vector{me_}) {
            sent_.push_back(block(me_, to));
        }
    }
    if (!rooted || (from_root ? is_member : is_root)) {
        for (const int from : from_root ? std::vector{world_root_} : peers_.sources) {
            after_.push_back(block(from, personal ? me_ : from));
            before_.push_back(from == MPI_PROC_NULL ? after_.back() : Bytes{});
        }
    }
}

// Both groups of a reduce-scatter divide a vector of the same length.
void StagedTestCase::define_reduction() {
    const std::size_t ranks = peers_.own_group.size();
    const bool divides =
        call_.collective == reduce_scatter || call_.collective == reduce_scatter_block;
    const std::size_t total = divides ? count_ * ranks * peers_.sources.size() : count_;
    call_.count = divides ? total / ranks : total;
    block_counts_.assign(ranks, static_cast<int>(call_.count));
    if (call_.collective == reduce_scatter) {
        ++block_counts_.front();
        --block_counts_.back();
    }

    Bytes result = message(peers_.sources.front(), 0, total);
    for (std::size_t source = 1; source < peers_.sources.size(); ++source) {
        const Bytes operand = message(peers_.sources[source], 0, total);
        for (std::size_t offset = 0; offset < result.size(); offset += call_.operation.item_bytes) {
            call_.operation.combine(&operand[offset], &result[offset]);
        }
    }
    const int rank = index_in(peers_.own_group, me_);
    const std::ptrdiff_t size = call_.operation.type->size;
    for (int earlier = 0; divides && earlier < rank; ++earlier) {
        result.erase(result.begin(), result.begin() + block_counts_[earlier] * size);
    }
    result.resize(block_counts_[rank] * size);

    const bool rooted = call_.collective == reduce;
    sent_.assign(!rooted || call_.root >= 0 ? 1 : 0, message(me_, 0, total));
    after_.assign(!rooted || call_.root == MPI_ROOT ? 1 : 0, result);
}

// An insignificant buffer has one block, and in a call with a root a count that would overrun it.
Arguments StagedTestCase::arguments_for(Side side, const std::vector<Bytes>& blocks) const {
    std::vector<std::size_t> sizes(std::max<std::size_t>(blocks.size(), 1),
                                   count_ * call_.operation.type->size);
    std::ranges::transform(blocks, sizes.begin(), &Bytes::size);
    side.at_bottom &= !blocks.empty();  // MPI_Reduce refuses two equal addresses
    Arguments arguments(call_, side, sizes);
    if (blocks.empty() && has_root(call_.collective)) {
        arguments.count = Arguments().count;
    }
    return arguments;
}

void StagedTestCase::store() {
    send_.buffer->store(sent_);
    receive_.buffer->store(before_);
}

void StagedTestCase::refill() {
    seed_ = Random{seed_, 1}.next();
    define();
    store();
}

void StagedTestCase::issue_call() {
    if (!peers_.own_group.empty()) {
        issue(call_, send_, receive_, block_counts_, peers_.comm, &request_);
        return;
    }
    const auto mpi = [&](auto blocking, auto nonblocking, auto persistent, auto... arguments) {
        int status = MPI_SUCCESS;
        if (call_.form == Form::blocking) {
            status = blocking(arguments..., peers_.comm);
        } else if (call_.form == Form::nonblocking) {
            status = nonblocking(arguments..., peers_.comm, &request_);
        } else {
            status = persistent(arguments..., peers_.comm, MPI_INFO_NULL, &request_);
        }
        expect(status == MPI_SUCCESS, "the call returned {}", status);
    };
    const Arguments& s = send_;
    const Arguments& r = receive_;
    if (call_.collective == allgather) {
        mpi(FORMS(Neighbor_allgather, neighbor_allgather), s.address, s.count, s.type, r.address,
            r.count, r.type);
    } else if (call_.collective == allgatherv) {
        mpi(FORMS(Neighbor_allgatherv, neighbor_allgatherv), s.address, s.count, s.type, r.address,
            r.counts.data(), r.displacements.data(), r.type);
    } else if (call_.collective == alltoall) {
        mpi(FORMS(Neighbor_alltoall, neighbor_alltoall), s.address, s.count, s.type, r.address,
            r.count, r.type);
    } else if (call_.collective == alltoallv) {
        mpi(FORMS(Neighbor_alltoallv, neighbor_alltoallv), s.address, s.counts.data(),
            s.displacements.data(), s.type, r.address, r.counts.data(), r.displacements.data(),
            r.type);
    } else {
        mpi(FORMS(Neighbor_alltoallw, neighbor_alltoallw), s.address, s.counts.data(),
            send_offsets_.data(), s.types.data(), r.address, r.counts.data(),
            receive_offsets_.data(), r.types.data());
    }
}

bool StagedTestCase::has_device_data() const {
    const auto holds_data = [&](const Side& side, const std::vector<Bytes>& blocks,
                                const std::vector<int>& owners) {
        for (std::size_t index = 0; index < blocks.size() && index < owners.size(); ++index) {
            if (!blocks[index].empty() && owners[index] != MPI_PROC_NULL) {
                return side.memory == Memory::device || side.memory == Memory::managed;
            }
        }
        return false;
    };
    const bool one_for_all = call_.collective == allgather || call_.collective == allgatherv;
    const std::vector<int> any(peers_.destinations.size());
    return holds_data(call_.receive, after_, peers_.sources) ||
           holds_data(call_.send, sent_, one_for_all ? any : peers_.destinations);
}

void StagedTestCase::start() {
    const bool among_neighbours = peers_.own_group.empty();
    const auto served = [&] {
        return among_neighbours
                   ? read_counter(fmt::format("neighbor_{}_calls", name_of(call_.collective)))
                   : 0;
    };
    const unsigned long long served_before = served();
    const unsigned long long before = read_counter("staged_calls");
    if (call_.form == Form::persistent) {
        expect(MPI_Start(&request_) == MPI_SUCCESS, "the start failed");
    } else {
        issue_call();
    }
    const unsigned long long staged = read_counter("staged_calls") - before;
    expect(staged == (!among_neighbours && has_device_data() ? 1 : 0), "gpu_tuned staged {} calls",
           staged);
    expect(!among_neighbours || served() == served_before + 1, "the engine did not serve the call");
}

void StagedTestCase::wait() {
    expect(MPI_Wait(&request_, MPI_STATUS_IGNORE) == MPI_SUCCESS, "the wait failed");
}

void StagedTestCase::verify() const {
    expect_contents(receive_, after_, "result");
    expect_contents(send_, sent_, "input");
}

void StagedTestCase::free_handles() {
    for (const Type& type : {call_.send.type, call_.receive.type, call_.operation.type}) {
        if (type) {
            type->free_handle();
        }
    }
    if (call_.operation.type->derived) {
        MPI_Op_free(call_.operation.handle.get());
    }
}

}  // namespace gpu_tuned::test
