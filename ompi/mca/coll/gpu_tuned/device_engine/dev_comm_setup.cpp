#include "device_engine/dev_comm_setup.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <utility>

namespace gpu_tuned {
namespace {

using enum RefusalReason;

bool rccl_forbids_cheap_fence() {
    const char* value = std::getenv("RCCL_GFX942_CHEAP_FENCE_OFF");
    return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

}  // namespace

DevCommSetup::DevCommSetup(const CommInfo& comm, Links& links, device::Gpu& gpu,
                           device::DevComm& dev_comm, const Wanted& wanted)
    : comm_(comm),
      gpu_(gpu),
      dev_comm_(dev_comm),
      oob_(comm, links),
      memories_(comm.ranks),
      statuses_(comm.ranks) {
    Memory& mine = memories_[comm.rank];
    mine.status.reason = attempt([&] { return allocate(wanted); });
    mine.exports = dev_comm.exports();
    mine.number = static_cast<std::uint16_t>(wanted.own_number);
    mine.uncached = dev_comm.is_uncached() ? 1 : 0;
    mine.cheap_fence =
        comm.cheap_fence && dev_comm.allows_cheap_fence() && !rccl_forbids_cheap_fence() ? 1 : 0;
}

// The others are waiting to hear from this rank, whatever happens.
template <class Work>
RefusalReason DevCommSetup::attempt(Work work) {
    try {
        const RefusalReason reason = work();
        ready_ = gpu_.event();
        return reason;
    } catch (const std::runtime_error& error) {
        detail_ = error.what();
        return no_memory;
    }
}

RefusalReason DevCommSetup::allocate(const Wanted& wanted) {
    if (!dev_comm_.load_direct()) {
        return no_kernel;
    }
    memories_[comm_.rank].resident_blocks = dev_comm_.resident_blocks();
    detail_ = dev_comm_.reserve_inboxes(wanted.own_number, wanted.gpus);
    if (detail_.empty() && wanted.fifo_set) {
        detail_ = dev_comm_.reserve_fifos(*wanted.fifo_set);
    }
    return detail_.empty() ? none : no_memory;
}

RefusalReason DevCommSetup::map() {
    peers_.mappings = dev_comm_.new_mappings();
    for (int rank = 0; rank < comm_.ranks; ++rank) {
        const Memory& peer = memories_[rank];
        if (rank != comm_.rank && (peer.number >= kernels::in_kernel::max_gpus ||
                                   !dev_comm_.map(peer.number, peer.exports, peers_.mappings))) {
            return no_mapping;
        }
    }
    describe_peers();
    statuses_[comm_.rank].needs_probe = (peers_.gpus & ~dev_comm_.probed()) != 0;
    return none;
}

void DevCommSetup::describe_peers() {
    const auto all_have = [&](auto field) { return std::ranges::count(memories_, 0, field) == 0; };
    peers_.uncached = all_have(&Memory::uncached);
    peers_.cheap_fence = all_have(&Memory::cheap_fence);
    peers_.resident_blocks = static_cast<unsigned>(
        std::ranges::min(memories_, {}, &Memory::resident_blocks).resident_blocks);
    auto& arguments = peers_.arguments;
    for (int rank = 0; rank < comm_.ranks; ++rank) {
        arguments.gpus |= kernels::Size{memories_[rank].number} << 4 * rank;
        peers_.gpus |= 1U << memories_[rank].number;
    }
    arguments.spin_limit = static_cast<unsigned>(comm_.settings().device_flags_spin_limit);
    arguments.rank = static_cast<unsigned char>(comm_.rank);
    arguments.ranks = static_cast<unsigned char>(comm_.ranks);
    arguments.flushes = dev_comm_.is_amd() && !peers_.uncached;
    for (unsigned set = 0; const auto& fifos : memories_[comm_.rank].exports.fifos) {
        peers_.fifo_sets |= fifos.bytes != 0 ? 1U << set : 0;
        ++set;
    }
}

template <class Records, class Member>
bool DevCommSetup::is_refused(const Records& records, Member status_of) {
    for (int rank = 0; rank < comm_.ranks && !refusal_; ++rank) {
        if (const RefusalReason reason = std::invoke(status_of, records[rank]).reason;
            reason != none) {
            refusal_ = {reason, rank, rank == comm_.rank ? detail_ : ""};
        }
    }
    return refusal_.has_value();
}

void DevCommSetup::conclude_probe() {
    statuses_[comm_.rank] = {dev_comm_.probe_has_failed() ? probe : none};
    round_ = Round::probe;
}

bool DevCommSetup::advance() {
    if (!is_exchanging_) {
        if (!ready_.reached()) {
            return false;
        }
        round_ == Round::memory ? oob_.start(memories_) : oob_.start(statuses_);
        return is_exchanging_ = true;
    }
    if (!oob_.finished()) {
        return oob_.advance();
    }
    is_exchanging_ = false;
    const Round ended = std::exchange(round_, Round::none);
    if (ended == Round::memory) {
        if (!is_refused(memories_, &Memory::status)) {
            statuses_[comm_.rank].reason = attempt([&] { return map(); });
            round_ = Round::mappings;
        }
        return true;
    }
    const bool goes_on = !is_refused(statuses_, std::identity());
    needs_probe_ = goes_on && std::ranges::any_of(statuses_, &Status::needs_probe);
    if (goes_on && ended == Round::probe) {
        dev_comm_.add_probed(peers_.gpus);
    }
    return true;
}

}  // namespace gpu_tuned
