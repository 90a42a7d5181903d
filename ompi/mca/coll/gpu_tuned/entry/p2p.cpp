// The application's point-to-point calls.
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "bridge/guard.hpp"
#include "bridge/pml_gpus.hpp"
#include "call/typed_buffer.hpp"
#include "entry/library.hpp"

using namespace gpu_tuned;

namespace {

// If the question fails, the call is ours, which will meet the failure again and report it.
template <class Question>
bool true_or_unknown(Question question) noexcept {
    try {
        return question();
    } catch (...) {
        return true;
    }
}

const std::byte* gpu_byte_of(const gpu_tuned_data& data) {
    return device::may_have_gpu_memory() ? p2p::find_gpu_byte(library.process, data) : nullptr;
}

bool is_contiguous(const gpu_tuned_data& data) {
    return Datatype(library.process.services, data.datatype).contiguous(data.count);
}

// Every PML leaves a datatype with gaps to the convertor.
bool pml_takes(const gpu_tuned_data& data) {
    return pml_takes_gpu_memory(library.process) &&
           (is_contiguous(data) || convertor_takes_gpu_memory(library.process));
}

bool serves_buffer(const gpu_tuned_data& data) {
    return true_or_unknown([&] { return gpu_byte_of(data) != nullptr && !pml_takes(data); });
}

// The CPU reaches managed memory, and all of an APU's. A system call fails where it would crash.
// This one reads a word of signals, and then does nothing, since -1 is no way to change a mask.
bool cpu_can_read(const std::byte* address) {
    constexpr std::uintptr_t word = sizeof(std::uint64_t);
    const std::uintptr_t aligned = reinterpret_cast<std::uintptr_t>(address) / word * word;
    return syscall(SYS_rt_sigprocmask, -1, aligned, nullptr, word) == -1 && errno != EFAULT;
}

template <class Work>
gpu_tuned_p2p_result probing(Work work) noexcept {
    try {
        work();
        return {};
    } catch (...) {
        return p2p::report_failure("probing for a message");
    }
}

}  // namespace

void gpu_tuned_p2p_open(const gpu_tuned_pml* pml) { library.p2p.open(*pml); }

// pml/ob1 writes a long message that it truncates to the address all the same, even an empty one's.
bool gpu_tuned_serves_receive(const gpu_tuned_data* data) {
    const bool is_empty = data->count == 0 && data->address != nullptr;
    return !is_empty ? serves_buffer(*data) : true_or_unknown([&] {
        return device::may_have_gpu_memory() && device::owner_of(data->address) != nullptr &&
               !pml_takes_gpu_memory(library.process);
    });
}

bool gpu_tuned_serves_send(const gpu_tuned_data* data, size_t bytes, const gpu_tuned_match* to) {
    const auto takes_placeholders = [&] {
        return library.p2p.calls().kind_of_peer(to->communicator, to->peer) != GPU_TUNED_PLAIN_PEER;
    };
    return serves_buffer(*data) || true_or_unknown([&] {
               return (bytes == p2p::placeholder_bytes ||
                       (bytes > p2p::longest_plain_host_message && device::runtime_in_use() &&
                        !pml_takes_gpu_memory(library.process) && is_contiguous(*data))) &&
                      takes_placeholders();
           });
}

bool gpu_tuned_serves_packing(const gpu_tuned_data* data) {
    return true_or_unknown([&] {
        return gpu_byte_of(*data) != nullptr && !convertor_takes_gpu_memory(library.process);
    });
}

bool gpu_tuned_overlaps_posted_receive(const gpu_tuned_match* from) {
    // Or another thread could take a message between the engine's probe and its receive.
    if (library.process.traits.avoids_matched_probes && library.process.is_thread_multiple() &&
        true_or_unknown(device::runtime_in_use)) {
        return true;
    }
    p2p::Engine* const engine = library.p2p.find();
    return engine != nullptr && engine->overlaps_posted_receive(*from);
}

bool gpu_tuned_refuses_buffer(const gpu_tuned_data* data, bool reaches_network,
                              const char* function) {
    return guarded(function, [&] {
               const std::byte* const byte = gpu_byte_of(*data);
               if (byte != nullptr && !convertor_takes_gpu_memory(library.process) &&
                   !(reaches_network && pml_takes(*data)) && !cpu_can_read(byte)) {
                   throw std::invalid_argument(
                       "a buffer is in GPU memory, which this call cannot take on this Open MPI; "
                       "copy it to host or managed memory");
               }
           }) != GPU_TUNED_OK;
}

void gpu_tuned_start_send(const gpu_tuned_data* data, const gpu_tuned_match* to,
                          gpu_tuned_send_mode mode, bool frees_buffer, void* owner) {
    library.p2p.get().start_send(*data, *to, mode, frees_buffer, owner);
}

void gpu_tuned_start_receive(const gpu_tuned_data* data, const gpu_tuned_match* from, void* owner) {
    library.p2p.get().start_receive(*data, *from, owner);
}

void gpu_tuned_cancel_receive(void* owner) { library.p2p.get().cancel_receive(owner); }

void gpu_tuned_resume_receive(const gpu_tuned_data* data, const gpu_tuned_match* matched,
                              bool is_certain, void* owner) {
    library.p2p.get().resume_receive(*data, *matched, is_certain, owner);
}

gpu_tuned_p2p_result gpu_tuned_iprobe(const gpu_tuned_match* from, bool* found,
                                      gpu_tuned_arrival* arrival, void** message) {
    *found = false;
    return probing([&] {
        if (const auto next = library.p2p.get().probe(*from, message)) {
            *arrival = *next;
            *found = true;
        }
    });
}

gpu_tuned_p2p_result gpu_tuned_claim_rts(void* communicator, void* message,
                                         gpu_tuned_arrival* arrival, gpu_tuned_rts** rts) {
    return probing([&] {
        *rts = new gpu_tuned_rts{
            library.p2p.get().claim({communicator, arrival->source}, arrival->tag, message)};
        arrival->bytes = (*rts)->bytes;
    });
}

void gpu_tuned_start_matched_receive(const gpu_tuned_data* data, void* communicator,
                                     const gpu_tuned_arrival* arrival, void* message,
                                     gpu_tuned_rts* rts, void* owner) {
    const std::unique_ptr<gpu_tuned_rts> owned(rts);
    library.p2p.get().start_matched_receive(*data, communicator, *arrival, message, rts, owner);
}

gpu_tuned_status gpu_tuned_copy(const gpu_tuned_data* to, const gpu_tuned_data* from,
                                const char* function) {
    return guarded(function, [&] {
        p2p::UserBuffer target;
        p2p::UserBuffer source;
        target.assign(library.process, *to);
        source.assign(library.process, *from);
        p2p::wait_until_ready(library.process, target);
        p2p::BlockingCopy().run(library.process, target.view(), source);
    });
}
