#include "device/dev_comm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <stdexcept>

namespace gpu_tuned::device {
namespace {

using namespace kernels::in_kernel;

// HIP cuts smaller allocations out of a block of this size, and shares that block whole.
constexpr std::size_t smallest_export = std::size_t{2} << 20;

kernels::Address address_of(const void* pointer) {
    return reinterpret_cast<kernels::Address>(pointer);
}

std::byte* pointer_to(const SharedAllocation& own) {
    return reinterpret_cast<std::byte*>(own.base);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

DevComm::DevComm(Gpu& gpu, Stream& stream, Launcher& launcher, Pool& pool, IpcHandleCache& handles)
    : gpu_(gpu),
      stream_(stream),
      launcher_(launcher),
      pool_(pool),
      handles_(handles),
      architecture_(stream.runtime().architecture(stream.handle().gpu)) {}

DevComm::~DevComm() {
    for (const auto& [memory, kind] : allocations_) {
        memory.free(stream_.runtime(), kind);
    }
}

Kernel DevComm::direct_kernel() {
    return launcher_.find(direct_kernel_, kernels::direct_kernel_name);
}

bool DevComm::load_direct() {
    return launcher_.find(fill_kernel_, kernels::fill_kernel_name).raw != nullptr &&
           direct_kernel().raw != nullptr;
}

bool DevComm::load(Variant variant) {
    const auto index = static_cast<std::size_t>(variant);
    return launcher_.find(kernels_[index], kernel_names[index]).raw != nullptr;
}

unsigned DevComm::resident_blocks() {
    return stream_.runtime().resident_blocks(direct_kernel(), threads_per_block);
}

std::string DevComm::reserve_inboxes(unsigned own_number, unsigned gpus) {
    const std::scoped_lock lock(mutex_);
    if (exports_.inboxes.bytes != 0) {
        return {};
    }
    if (state_ == nullptr) {
        const auto state = allocate(Memory::device, sizeof(State));
        if (!state) {
            return state.failure;
        }
        fill(state.value, sizeof(State), 0);
        state_ = state.value;
    }
    if (pinned_ == nullptr) {
        const auto pinned = allocate(Memory::pinned, sizeof(Pinned));
        if (!pinned) {
            return pinned.failure;
        }
        pinned_ = new (pinned.value) Pinned{};
    }
    const auto inboxes = allocate_for_peers(gpus * inbox::bytes_for_a_peer, inbox::first_word);
    if (!inboxes) {
        return inboxes.failure;
    }
    number_ = own_number;
    exports_.inboxes = inboxes.value;
    return {};
}

std::string DevComm::reserve_fifos(unsigned set) {
    const std::scoped_lock lock(mutex_);
    if (exports_.fifos[set].bytes != 0) {
        return {};
    }
    for (const auto& [memory, kind] :
         {std::pair(&program_, Memory::device), std::pair(&staged_program_, Memory::pinned)}) {
        if (*memory == nullptr) {
            const auto fresh = allocate(kind, most_program_bytes);
            if (!fresh) {
                return fresh.failure;
            }
            *memory = fresh.value;
        }
    }
    const auto fifos = allocate_for_peers(fifos_in_set(set) * fifo::bytes, 0);
    if (fifos) {
        set_address(peers_[number_].fifos[set], fifos.value.base);
        exports_.fifos[set] = fifos.value;
    }
    return fifos.failure;
}

DevComm::Exports DevComm::exports() const {
    const std::scoped_lock lock(mutex_);
    return exports_;
}

Expected<SharedAllocation> DevComm::allocate_for_peers(std::size_t bytes,
                                                       kernels::Size first_word) {
    if (!export_failure_.empty()) {
        return {{}, export_failure_};
    }
    const std::size_t earlier = allocations_.size();
    std::string failure;
    for (const Memory kind : {Memory::uncached, Memory::fine_grained}) {
        const auto memory = allocate(kind, std::max(bytes, smallest_export));
        const auto shared = memory ? handles_.share(memory.value, 0) : std::nullopt;
        if (shared) {
            fill(pointer_to(*shared), bytes, first_word);
            is_uncached_ = is_uncached_ && kind == Memory::uncached;
            return {*shared, {}};
        }
        failure = memory ? "it cannot be exported" : memory.failure;
    }
    // The memory stays, as freeing it would wait for all of the application's streams.
    if (allocations_.size() > earlier) {
        export_failure_ = failure;
    }
    return {{}, failure};
}

Expected<std::byte*> DevComm::allocate(Memory kind, std::size_t bytes) {
    const std::size_t charged = kind == Memory::pinned ? 0 : bytes;
    if (!pool_.charge(charged)) {
        return {
            nullptr,
            fmt::format("another {} bytes would exceed coll_gpu_tuned_device_pool_limit", bytes)};
    }
    const int gpu = stream_.handle().gpu;
    auto memory = stream_.runtime().allocate(gpu, kind, bytes);
    if (memory) {
        allocations_.emplace_back(OwnedAllocation(stream_.runtime(), gpu, memory.value), kind);
    } else {
        pool_.refund(charged);
    }
    return memory;
}

void DevComm::fill(std::byte* memory, std::size_t bytes, kernels::Size word) {
    kernels::FillArguments arguments{address_of(memory), bytes / sizeof word, word};
    const kernels::Grid grid = kernels::grid_for(arguments);
    stream_.runtime().launch(stream_.handle(),
                             launcher_.find(fill_kernel_, kernels::fill_kernel_name), grid.blocks,
                             grid.threads_per_block, &arguments);
}

DevComm::Mappings DevComm::new_mappings() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(mappings_, [](const auto& held) { return held.expired(); });
    auto fresh = std::make_shared<std::vector<PooledBuffer>>();
    mappings_.push_back(fresh);
    return fresh;
}

// An address changes only if the mapping has been closed, and so while no kernel uses it.
bool DevComm::map(unsigned number, const Exports& peer, const Mappings& into) {
    const std::scoped_lock lock(mutex_);
    PeerMemory& known = peers_.at(number);
    const auto map_to = [&](kernels::Address& address, const SharedAllocation& allocation,
                            std::size_t bytes) {
        const PooledBuffer& mapping = into->emplace_back(gpu_.map(allocation));
        if (mapping.size() >= bytes) {
            set_address(address, address_of(mapping.data()));
        }
        return mapping.size() >= bytes;
    };
    bool is_mapped = map_to(known.inboxes, peer.inboxes, (number_ + 1) * inbox::bytes_for_a_peer);
    for (unsigned set = 0; set < fifo_sets && is_mapped; ++set) {
        is_mapped = peer.fifos[set].bytes == 0 ||
                    map_to(known.fifos[set], peer.fifos[set], fifos_in_set(set) * fifo::bytes);
    }
    return is_mapped;
}

void DevComm::set_address(kernels::Address& known, kernels::Address address) {
    if (known != address) {
        const std::size_t offset = address_of(&known) - address_of(peers_.data());
        fill(state_ + offsetof(State, peers) + offset, sizeof address, address);
        known = address;
    }
}

void DevComm::launch(DirectArguments& arguments, StreamHandle stream) {
    launch(direct_kernel(), arguments.blocks, arguments.comm, pinned_.load()->calls, stream);
}

// Empty epochs, in which each bank is written again after it has been read. They are more than two
// launches could get through if words crossed only at a kernel's end.
void DevComm::launch_probe(const CommArguments& comm, StreamHandle stream, bool resumes) {
    if (resumes) {
        std::atomic_ref(pinned_.load()->probes.stop) = 0;
    }
    DirectArguments arguments{};
    arguments.comm = comm;
    arguments.resumes = resumes;
    arguments.rounds = 4;
    arguments.blocks = 1;
    launch(direct_kernel(), arguments.blocks, arguments.comm, pinned_.load()->probes, stream);
}

void DevComm::launch(Arguments& arguments, Variant variant, std::span<const std::byte> program,
                     unsigned channels) {
    const std::scoped_lock lock(mutex_);
    // Read from pinned memory, every step would cost several trips over PCIe.
    if (program.size() > program_bytes_ ||
        std::memcmp(staged_program_, program.data(), program.size()) != 0) {
        std::ranges::copy(program, staged_program_);
        program_bytes_ = 0;
        stream_.runtime().copy(stream_.handle(), program_, staged_program_, program.size());
        program_bytes_ = program.size();
    }
    arguments.program = address_of(program_);
    const auto index = static_cast<std::size_t>(variant);
    launch(launcher_.find(kernels_[index], kernel_names[index]), channels, arguments.comm,
           pinned_.load()->calls, own_stream());
}

// `arguments` are the first member of the kernel's parameter.
void DevComm::launch(Kernel kernel, unsigned blocks, CommArguments& arguments, HostWords& words,
                     StreamHandle stream) {
    if (is_aborted_) {
        throw std::runtime_error("an earlier kernel of this rank had to give up");
    }
    arguments.state = address_of(state_);
    arguments.inboxes = exports_.inboxes.base;
    arguments.stop = address_of(&words);
    stream_.runtime().launch(stream, kernel, blocks, threads_per_block, &arguments);
}

kernels::Size DevComm::take_absent_word() {
    return std::atomic_ref(pinned_.load()->calls.absent).exchange(0);
}

kernels::Size DevComm::stop_word() const {
    return std::atomic_ref(pinned_.load()->calls.stop).load();
}

void DevComm::prepare_to_resume() {
    has_resumed_ = true;
    std::atomic_ref(pinned_.load()->calls.stop) = 0;
}

bool DevComm::probe_has_failed() const {
    return std::atomic_ref(pinned_.load()->probes.stop).load() != 0;
}

void DevComm::stop_probes() { std::atomic_ref(pinned_.load()->probes.stop) = stopped_by_host; }

void DevComm::abort() noexcept {
    if (Pinned* pinned = pinned_; pinned != nullptr && !stream_.was_reset()) {
        is_aborted_ = true;
        std::atomic_ref(pinned->calls.stop) = stopped_by_host;
        std::atomic_ref(pinned->probes.stop) = stopped_by_host;
        stream_.drain();
    }
}

void DevComm::close() noexcept {
    abort();
    const std::scoped_lock lock(mutex_);
    for (const auto& held : mappings_) {
        if (const Mappings mappings = held.lock()) {
            mappings->clear();
        }
    }
}

}  // namespace gpu_tuned::device
