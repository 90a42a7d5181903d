#include "device/mappings.hpp"

#include <iterator>
#include <limits>

#include "device/exports.hpp"

namespace gpu_tuned::device {
namespace {

// References are checked against the size that the peer has named, so the mapping must be as large.
// Where the runtime does not know its extent, the peer's word has to do.
Attempt<std::byte*> open_whole(Runtime& runtime, int gpu, const SharedAllocation& allocation) {
    auto base = runtime.open(gpu, allocation.handle);
    const auto extent = base ? runtime.extent_of(gpu, base.value) : std::nullopt;
    if (extent && extent->data() == base.value && extent->size() < allocation.bytes) {
        runtime.close(gpu, base.value);
        return {nullptr, "a peer's memory is smaller than it said"};
    }
    return base;
}

}  // namespace

Mappings::~Mappings() {
    for (const auto& [process, peer] : peers_) {
        for (const auto& [base, entry] : peer.by_base) {
            close(entry);
        }
    }
}

Lease Mappings::map(int gpu, const SharedAllocation& allocation) {
    // An empty range, or one that wraps around, would overlap nothing, not even itself.
    if (allocation.base + allocation.bytes <= allocation.base) {
        report_ipc_failure("a peer described its memory wrongly");
        return {};
    }
    const std::scoped_lock lock(mutex_);
    Peer& peer = peers_[allocation.process];
    if (const auto found = peer.by_base.find(allocation.base); found != peer.by_base.end()) {
        Entry& entry = found->second;
        if (entry.id == allocation.id && entry.bytes == allocation.bytes) {
            // An open maps for the current GPU and its peers. Any other needs an open of its own.
            const int opener = entry.memory.gpu();
            if (entry.mapped_bytes() == 0 || opener == gpu ||
                runtime_.can_access_peer(gpu, opener)) {
                return lend(entry);
            }
        }
    }
    if (!make_way(peer, allocation)) {
        return {};
    }
    Lease lease = lend(open(gpu, peer, allocation));
    trim(peer);
    return lease;
}

void Mappings::drop_idle() noexcept {
    const std::scoped_lock lock(mutex_);
    for (auto& [process, peer] : peers_) {
        for (auto next = peer.by_base.begin(); next != peer.by_base.end();) {
            if (Entry& entry = (next++)->second; entry.users == 0) {
                evict(entry);
            }
        }
    }
    std::erase_if(peers_, [](const auto& peer) { return peer.second.by_base.empty(); });
}

void Mappings::stop_keeping() noexcept {
    {
        const std::scoped_lock lock(mutex_);
        keeping_ = false;
    }
    drop_idle();
}

// Closes what overlaps `allocation`. False if some of that is still in use and has to go later.
bool Mappings::make_way(Peer& peer, const SharedAllocation& allocation) {
    auto next = peer.by_base.lower_bound(allocation.base);
    if (next != peer.by_base.begin()) {
        const Entry& below = std::prev(next)->second;
        if (below.base + below.bytes > allocation.base) {
            --next;
        }
    }
    bool clear = true;
    while (next != peer.by_base.end() && next->first < allocation.base + allocation.bytes) {
        if (Entry& entry = (next++)->second; entry.users == 0) {
            evict(entry);
        } else {
            entry.stale = true;
            clear = false;
        }
    }
    return clear;
}

Mappings::Entry& Mappings::open(int gpu, Peer& peer, const SharedAllocation& allocation) {
    if (most_idle_bytes_per_peer_ == 0) {  // The GPUs of a node are alike, so ours stands in.
        const std::size_t importers = std::max<std::size_t>(ranks_on_node_, 2) - 1;
        most_idle_bytes_per_peer_ =
            runtime_.memory_bytes(gpu).value_or(std::numeric_limits<std::size_t>::max()) / 4 /
            importers;
    }
    Entry entry{&peer, allocation.base, allocation.bytes, allocation.id};
    if (const auto base = open_whole(runtime_, gpu, allocation)) {
        entry.memory = Holding(runtime_, gpu, base.value);
    } else {
        report_ipc_failure(base.failure);
    }
    Entry& placed = peer.by_base.emplace(entry.base, entry).first->second;
    mark_idle(placed);
    return placed;
}

Lease Mappings::lend(Entry& entry) {
    if (entry.mapped_bytes() == 0) {
        entry.last_use = ++clock_;
        return {};
    }
    if (entry.users++ == 0) {
        mark_busy(entry);
    }
    return {Loan(*this, &entry), {entry.memory.base(), entry.bytes}};
}

void Mappings::take_back(void* item) noexcept {
    Entry& entry = *static_cast<Entry*>(item);
    const std::scoped_lock lock(mutex_);
    if (--entry.users != 0) {
        return;
    }
    mark_idle(entry);
    // One that cannot stay should not push the others out first.
    if (!keeping_ || entry.stale || entry.bytes > most_idle_bytes_ ||
        entry.bytes > most_idle_bytes_per_peer_) {
        evict(entry);
    } else {
        trim(*entry.peer);
    }
}

void Mappings::mark_idle(Entry& entry) noexcept {
    entry.last_use = ++clock_;
    entry.peer->idle_bytes += entry.mapped_bytes();
    idle_bytes_ += entry.mapped_bytes();
    ++idle_count_;
}

void Mappings::mark_busy(Entry& entry) noexcept {
    entry.peer->idle_bytes -= entry.mapped_bytes();
    idle_bytes_ -= entry.mapped_bytes();
    --idle_count_;
}

void Mappings::evict(Entry& entry) noexcept {
    mark_busy(entry);
    close(entry);
    entry.peer->by_base.erase(std::uint64_t{entry.base});
}

void Mappings::trim(Peer& peer) noexcept {
    while (peer.idle_bytes > most_idle_bytes_per_peer_) {
        evict(*least_recently_used(&peer));
    }
    while (idle_bytes_ > most_idle_bytes_ || idle_count_ > most_idle_) {
        evict(*least_recently_used(nullptr));
    }
}

// A scan costs little beside the close that follows, and spares warm calls a list to maintain.
Mappings::Entry* Mappings::least_recently_used(const Peer* only_of) noexcept {
    Entry* oldest = nullptr;
    for (auto& [process, peer] : peers_) {
        if (only_of != nullptr && only_of != &peer) {
            continue;
        }
        for (auto& [base, entry] : peer.by_base) {
            if (entry.users == 0 && (oldest == nullptr || entry.last_use < oldest->last_use)) {
                oldest = &entry;
            }
        }
    }
    return oldest;
}

void Mappings::close(const Entry& entry) noexcept {
    if (entry.memory.still_ours(runtime_)) {
        runtime_.close(entry.memory.gpu(), entry.memory.base());
    }
}

}  // namespace gpu_tuned::device
