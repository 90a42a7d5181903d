#include "dispatch/pml_network.hpp"

#include <stdexcept>
#include <string>

#include "dispatch/process.hpp"

namespace gpu_tuned {
namespace {

void check(int code, const char* activity) {
    if (code != 0) {
        throw std::runtime_error(std::string(activity) + " ended with Open MPI's error code " +
                                 std::to_string(code));
    }
}

}  // namespace

bool PmlNetwork::reaches_gpus() const { return process.settings->gpu_aware_pml; }

Network::Request PmlNetwork::send(std::span<const std::byte> bytes, int peer, int tag) {
    Request request = nullptr;
    check(process.services.send(communicator_, bytes.data(), bytes.size(), peer, first_tag_ - tag,
                                &request),
          "starting a send");
    return request;
}

Network::Request PmlNetwork::receive(std::span<std::byte> room, int peer, int tag) {
    Request request = nullptr;
    check(process.services.receive(communicator_, room.data(), room.size(), peer, first_tag_ - tag,
                                   &request),
          "starting a receive");
    return request;
}

std::optional<std::size_t> PmlNetwork::test(Request request) {
    bool complete = false;
    std::size_t bytes = 0;
    check(process.services.test(request, &complete, &bytes), "a message between ranks");
    return complete ? std::optional(bytes) : std::nullopt;
}

void PmlNetwork::abandon(Request request) noexcept { process.services.abandon(request); }

bool PmlNetwork::withdraw(Request request) noexcept {
    const bool has_ended = process.services.withdraw(request);
    if (has_ended) {
        abandon(request);
    }
    return has_ended;
}

}  // namespace gpu_tuned
