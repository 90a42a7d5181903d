#include "call/argument_record.hpp"

#include <span>

#include "call/layout_owners.hpp"
#include "call/neighbour_blocks.hpp"
#include "call/type_map.hpp"

namespace gpu_tuned {
namespace {

// These two tell of arrays with an entry for each rank. Those that MPI ignores on this rank may be
// anything.
bool has_send_counts(const gpu_tuned_call& call, int rank) {
    return call.collective == GPU_TUNED_SCATTERV
               ? rank == call.root
               : call.collective == GPU_TUNED_ALLTOALLV && !call.in_place;
}

bool has_receive_counts(const gpu_tuned_call& call, int rank) {
    return gpu_tuned_has_counts(&call.receive) && call.collective < GPU_TUNED_NEIGHBOR_ALLGATHER &&
           (call.collective != GPU_TUNED_GATHERV || rank == call.root);
}

// A reduce_scatter has no displacements.
gpu_tuned_array displacements_of(const gpu_tuned_buffer& buffer) {
    return buffer.displacements.entries != nullptr ? buffer.displacements : buffer.counts;
}

std::uint64_t id_of_neighbourhood(const gpu_tuned_call& call) {
    return call.neighbourhood != nullptr ? call.neighbourhood->id() : 0;
}

// The description tells all about a dense datatype or a vector. Empty if there is no memory for the
// layout.
std::optional<std::uint64_t> layout_id_of(void* datatype, const gpu_tuned_datatype& description,
                                          const gpu_tuned_services& services) {
    if (description.dense || description.is_vector || description.size == 0) {
        return 0;
    }
    const gpu_tuned_layout* map = services.layout_of(datatype);
    return map == nullptr ? std::nullopt : std::optional(map->parts().front().layout->id());
}

// Programs make a datatype for one bcast, and Open MPI gives each the address of the last.
std::uint64_t size_of_single_element(const gpu_tuned_call& call,
                                     const gpu_tuned_services& services) {
    if (call.collective != GPU_TUNED_BCAST || call.receive.count != 1) {
        return 0;
    }
    gpu_tuned_datatype description;
    services.describe_datatype(call.receive.datatype, &description);
    return description.size;
}

bool are_alike(const gpu_tuned_datatype& one, const gpu_tuned_datatype& other) {
    return one.size == other.size && one.lower_bound == other.lower_bound &&
           one.extent == other.extent && one.true_lower_bound == other.true_lower_bound &&
           one.true_extent == other.true_extent && one.dense == other.dense &&
           one.vector == other.vector;
}

}  // namespace

std::uint32_t ArgumentRecord::hash_of(const gpu_tuned_call& given, int rank,
                                      const gpu_tuned_services& services) {
    const auto count = static_cast<std::uint64_t>(has_receive_counts(given, rank)
                                                      ? gpu_tuned_entry(given.receive.counts, rank)
                                                      : given.receive.count);
    const auto sent = static_cast<std::uint64_t>(
        has_send_counts(given, rank) ? gpu_tuned_entry(given.send.counts, 0) : given.send.count);
    const std::uint64_t sum = reinterpret_cast<std::uintptr_t>(given.op) +
                              3 * reinterpret_cast<std::uintptr_t>(given.receive.datatype) +
                              given.collective + (static_cast<std::uint64_t>(given.root) << 48) +
                              (count << 32) + (sent << 16) +
                              (size_of_single_element(given, services) << 8);
    constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;
    return static_cast<std::uint32_t>(sum * golden_ratio >> 32);
}

[[gnu::flatten]] bool ArgumentRecord::take_details(const gpu_tuned_services& services) {
    if (call_.collective == GPU_TUNED_ALLTOALLW ||
        call_.collective == GPU_TUNED_NEIGHBOR_ALLTOALLW || derived_count_ > derived_.size()) {
        return false;
    }
    neighbourhood_id_ = id_of_neighbourhood(call_);
    for (Derived& type : std::span(derived_).first(derived_count_)) {
        const auto id = layout_id_of(type.handle, type.description, services);
        if (!id) {
            return false;
        }
        type.layout_id = *id;
    }
    const auto take = [](std::vector<Block>& blocks, const gpu_tuned_buffer& buffer,
                         std::size_t length) {
        blocks.resize(length);
        const gpu_tuned_array displacements = displacements_of(buffer);
        for (std::size_t i = 0; i < length; ++i) {
            blocks[i] = {gpu_tuned_entry(buffer.counts, i), gpu_tuned_entry(displacements, i)};
        }
    };
    if (const Neighbourhood* edges = call_.neighbourhood) {
        take(sent_, call_.send,
             gpu_tuned_has_counts(&call_.send) ? edges->destinations().size() : 0);
        take(received_, call_.receive,
             gpu_tuned_has_counts(&call_.receive) ? edges->sources().size() : 0);
    } else {
        take(sent_, call_.send, has_send_counts(call_, rank_) ? ranks_ : 0);
        take(received_, call_.receive, has_receive_counts(call_, rank_) ? ranks_ : 0);
    }
    return true;
}

// The neighbourhood first, since it gives the arrays their lengths.
[[gnu::flatten]] bool ArgumentRecord::details_match(const gpu_tuned_call& now,
                                                    const gpu_tuned_services& services) const {
    const auto has = [](const gpu_tuned_buffer& buffer, const std::vector<Block>& blocks) {
        const gpu_tuned_array displacements = displacements_of(buffer);
        for (std::size_t i = 0; i < blocks.size(); ++i) {
            if (gpu_tuned_entry(buffer.counts, i) != blocks[i].count ||
                gpu_tuned_entry(displacements, i) != blocks[i].displacement) {
                return false;
            }
        }
        return true;
    };
    return id_of_neighbourhood(now) == neighbourhood_id_ && has(now.send, sent_) &&
           has(now.receive, received_) &&
           ((derived_count_ == 0 && !reduction_) || handles_mean_the_same(now, services));
}

[[gnu::flatten, gnu::noinline]] bool ArgumentRecord::handles_mean_the_same(
    const gpu_tuned_call& now, const gpu_tuned_services& services) const {
    for (const Derived& type : std::span(derived_).first(derived_count_)) {
        gpu_tuned_datatype description;
        services.describe_datatype(type.handle, &description);
        if (!are_alike(description, type.description) ||
            layout_id_of(type.handle, description, services) != type.layout_id) {
            return false;
        }
    }
    gpu_tuned_reduction reduction;
    return !reduction_ ||
           (services.describe_reduction(now.op, now.receive.datatype, &reduction) &&
            reduction.op == reduction_->op && reduction.element == reduction_->element &&
            reduction.commutative == reduction_->commutative);
}

}  // namespace gpu_tuned
