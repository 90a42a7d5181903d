#include "p2p/pml.hpp"

#include "bridge/guard.hpp"

namespace gpu_tuned::p2p {
namespace {

void check(int code) {
    if (code != 0) {
        throw PmlError(code);
    }
}

}  // namespace

gpu_tuned_p2p_result report_failure(std::string_view activity) noexcept {
    try {
        throw;
    } catch (const PmlError& error) {
        return {GPU_TUNED_FAILED, error.code};
    } catch (...) {
        return {report_exception(activity), 0};
    }
}

PmlRequest Pml::send(std::span<std::byte> bytes, const gpu_tuned_match& to,
                     gpu_tuned_send_mode mode) const {
    PmlRequest request = nullptr;
    check(calls_.isend(bytes.data(), bytes.size(), to, mode, &request));
    return request;
}

PmlRequest Pml::receive(std::span<std::byte> room, const gpu_tuned_match& from) const {
    PmlRequest request = nullptr;
    check(calls_.irecv(room.data(), room.size(), from, &request));
    return request;
}

PmlRequest Pml::receive_probed(std::span<std::byte> room, const gpu_tuned_match& from,
                               void* message) const {
    if (message == nullptr) {
        return receive(room, from);
    }
    PmlRequest request = nullptr;
    check(calls_.imrecv(room.data(), room.size(), message, &request));
    return request;
}

std::optional<gpu_tuned_arrival> Pml::probe(const gpu_tuned_match& from, void** message) const {
    bool found = false;
    gpu_tuned_arrival arrival{};
    check(calls_.iprobe(from, &found, &arrival, message));
    return found ? std::optional(arrival) : std::nullopt;
}

bool Pml::test(PmlRequest& request, std::size_t* bytes) const {
    if (request == nullptr) {
        return true;
    }
    if (process_.traits.tolerates_faults) {
        process_.services.withdraw(request);  // if a fault calls for that
    }
    bool is_complete = false;
    std::size_t length = 0;
    const int code =
        process_.services.test(request, &is_complete, bytes != nullptr ? bytes : &length);
    request = is_complete ? nullptr : request;
    check(code);
    return is_complete;
}

void Pml::wait(PmlRequest request) const {
    while (!test(request)) {
        process_.services.progress();
    }
}

}  // namespace gpu_tuned::p2p
