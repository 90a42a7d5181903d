#include "fake_mpi.hpp"

#include <algorithm>
#include <cstdio>

#include "harness.hpp"

namespace gpu_tuned::test {
namespace {

void add_datatype_and_ops(gpu_tuned_services& services) {
    services.describe_datatype = [](void*, gpu_tuned_datatype* description) {
        *description = {sizeof(Element), 0, sizeof(Element), 0, sizeof(Element), true, true,
                        false,           {}};
    };
    services.describe_reduction = [](void* op, void*, gpu_tuned_reduction* description) {
        const bool is_sum = *static_cast<FakeOp*>(op) == FakeOp::sum;
        *description = {is_sum ? GPU_TUNED_SUM : GPU_TUNED_NO_OP, GPU_TUNED_U32, is_sum};
        return true;
    };
    services.apply_op = [](void* op, void*, void* in, void* inout, std::size_t count) {
        const auto* left = static_cast<Element*>(in);
        for (Element& right : std::span(static_cast<Element*>(inout), count)) {
            right = apply(*static_cast<FakeOp*>(op), *left++, right);
        }
    };
}

}  // namespace

// For a composition, an element is the map x -> ax + b modulo 2^16, with a in its upper half.
Element apply(FakeOp op, Element left, Element right) {
    if (op == FakeOp::sum) {
        return left + right;
    }
    return ((left >> 16) * (right >> 16)) << 16 | (((left >> 16) * right + left) & 0xffff);
}

FakeMpi::FakeMpi(int ranks, int ranks_per_node) : ranks_per_node_(ranks_per_node) {
    for (int rank = 0; rank < ranks; ++rank) {
        endpoints_.push_back({this, rank});
    }
}

gpu_tuned_services FakeMpi::services() {
    gpu_tuned_services services{};
    add_datatype_and_ops(services);
    add_pml(services);
    services.name_of = [](void*) { return "MPI_COMM_WORLD"; };
    services.rank_in_job = services.rank_in_world = [](void*, int rank) { return rank; };
    services.host_of = [](void* communicator, int rank, char* name, std::size_t bytes) {
        std::snprintf(name, bytes, "node%d", rank / endpoint(communicator).mpi->ranks_per_node_);
    };
    services.communicator_id = [](void*) { return 0; };
    services.communicator_epoch = [](void*) { return 0U; };
    services.id_is_in_use = [](int id) { return id == 0; };
    services.first_rank_on_this_node = [](void* communicator) {
        const Endpoint& self = endpoint(communicator);
        return self.rank - self.rank % self.mpi->ranks_per_node_;
    };
    services.comm_state = [](void* communicator) { return endpoint(communicator).mpi->state_; };
    services.oversubscribed = [] { return false; };
    services.yield_when_idle = [] {};
    services.abort_job = [](void*) { ck_abort_msg("the job was aborted"); };
    return services;
}

void FakeMpi::add_pml(gpu_tuned_services& services) {
    constexpr std::size_t eager_limit = 256;
    services.eager_limit = [](void*, int) { return eager_limit; };
    services.send = [](void* communicator, const void* data, std::size_t bytes, int peer, int tag,
                       void** request) {
        FakeMpi& mpi = *endpoint(communicator).mpi;
        Request& send = mpi.open(endpoint(communicator).rank, tag, data, bytes);
        if (bytes > 0 && bytes <= eager_limit) {
            send.eager_copy.assign(send.buffer.begin(), send.buffer.end());
            send.buffer = send.eager_copy;
            send.is_complete = true;
        }
        send.received_bytes = SIZE_MAX;  // pml/ucx leaves it uninitialised
        ++mpi.messages_sent_;
        *request = mpi.endpoints_.at(peer).sends.emplace_back(&send);
        return 0;
    };
    services.receive = [](void* communicator, void* data, std::size_t bytes, int peer, int tag,
                          void** request) {
        Endpoint& self = endpoint(communicator);
        *request = self.receives.emplace_back(&self.mpi->open(peer, tag, data, bytes));
        return 0;
    };
    services.wait_briefly = [](void*) {};
    services.test = [](void* handle, bool* complete, std::size_t* bytes) {
        const auto& request = *static_cast<Request*>(handle);
        *complete = request.is_complete;
        *bytes = request.received_bytes;
        request.mpi->open_requests_ -= request.is_complete ? 1 : 0;
        return request.error;
    };
    services.probe = [](void* communicator, int peer, int tag, std::size_t* bytes) {
        const auto& sends = endpoint(communicator).sends;
        const auto found = std::ranges::find_if(sends, [&](const auto& send) {
            return send->tag == tag && (peer == GPU_TUNED_ANY_SOURCE || send->source == peer);
        });
        if (found == sends.end()) {
            return -1;
        }
        *bytes = (*found)->buffer.size();
        return (*found)->source;
    };
    services.cancel = [](void* request) { static_cast<Request*>(request)->is_complete = true; };
    services.withdraw = [](void* request) {
        return static_cast<Request*>(request)->is_complete = true;
    };
    services.abandon = [](void* handle) {
        const auto& request = *static_cast<Request*>(handle);
        request.mpi->open_requests_ -= request.is_complete ? 1 : 0;
    };
    services.error_text = [](int) { return "message truncated"; };
    services.may_reorder = [](void*) { return false; };
}

FakeMpi::Request& FakeMpi::open(int source, int tag, const void* data, std::size_t bytes) {
    ++open_requests_;
    requests_.push_back(
        {this, source, tag, {static_cast<std::byte*>(const_cast<void*>(data)), bytes}});
    return requests_.back();
}

void FakeMpi::deliver_to(int rank) {
    Endpoint& self = endpoints_[rank];
    self.sends.remove_if([](const Request* send) { return send->is_withdrawn(); });
    for (Request* receive : self.receives) {
        const auto found = std::ranges::find_if(self.sends, [&](const Request* send) {
            return send->source == receive->source && send->tag == receive->tag;
        });
        if (found == self.sends.end() || receive->is_complete) {
            continue;
        }
        Request& send = **found;
        receive->received_bytes = std::min(send.buffer.size(), receive->buffer.size());
        receive->error = receive->received_bytes < send.buffer.size() ? 1 : 0;
        std::copy_n(send.buffer.begin(), receive->received_bytes, receive->buffer.begin());
        send.is_complete = receive->is_complete = true;
        self.sends.erase(found);
    }
    self.receives.remove_if([](const Request* receive) { return receive->is_complete; });
}

}  // namespace gpu_tuned::test
