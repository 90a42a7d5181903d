#include "oob/pml_network.hpp"

#include <algorithm>
#include <stdexcept>

#include "bridge/descriptions.hpp"
#include "bridge/pml_gpus.hpp"
#include "common/text.hpp"

namespace gpu_tuned {

void PmlNetwork::report(int code, const char* activity, int peer) const {
    throw std::runtime_error(fmt::format("the PML could not {} {}: {}", activity,
                                         name_rank_and_host(comm_, peer),
                                         comm_.services().error_text(code)));
}

void PmlNetwork::fail() noexcept {
    has_failed_ = true;
    failed_.keep(comm_, first_tag_);
}

bool PmlNetwork::reaches_gpus() const { return pml_takes_gpu_memory(comm_.process); }

bool PmlNetwork::may_reorder() const { return comm_.services().may_reorder(comm_.handle); }

std::size_t PmlNetwork::eager_limit(int peer) const {
    const auto ask = comm_.services().eager_limit;
    return ask != nullptr ? ask(comm_.handle, peer) : Network::eager_limit(peer);
}

Network::Request PmlNetwork::send(std::span<const std::byte> bytes, int peer, int tag) {
    Request request = nullptr;
    check(comm_.services().send(comm_.handle, bytes.data(), bytes.size(), peer, first_tag_ - tag,
                                &request),
          "send to", peer);
    return request;
}

Network::Request PmlNetwork::receive(std::span<std::byte> room, int peer, int tag) {
    Request request = nullptr;
    check(comm_.services().receive(comm_.handle, room.data(), room.size(), peer, first_tag_ - tag,
                                   &request),
          "receive from", peer);
    return request;
}

bool PmlNetwork::probe(int peer, int tag) {
    static_assert(any_source == GPU_TUNED_ANY_SOURCE);
    std::size_t bytes = 0;
    return comm_.services().probe(comm_.handle, peer, first_tag_ - tag, &bytes) >= 0;
}

std::size_t PmlNetwork::test(Request request, int peer) {
    bool complete = false;
    std::size_t bytes = 0;
    check(comm_.services().test(request, &complete, &bytes), "carry a message to or from", peer);
    // pml/ucx leaves any bits as the length of a send, even those of `pending`.
    return complete ? std::min(bytes, pending - 1) : pending;
}

void PmlNetwork::cancel(Request receive) noexcept { comm_.services().cancel(receive); }

void PmlNetwork::abandon(Request request) noexcept {
    has_failed_ ? failed_.abandon(request) : comm_.services().abandon(request);
}

bool PmlNetwork::withdraw(Request request) noexcept {
    const bool has_ended = comm_.services().withdraw(request);
    if (has_ended) {
        abandon(request);
    }
    return has_ended;
}

}  // namespace gpu_tuned
