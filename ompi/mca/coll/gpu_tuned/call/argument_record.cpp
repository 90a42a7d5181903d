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
    return call.receive.counts != nullptr && call.collective < GPU_TUNED_NEIGHBOR_ALLGATHER &&
           (call.collective != GPU_TUNED_GATHERV || rank == call.root);
}

// Stops at the first array for which `holds` does not.
template <class Holds>
bool all_arrays(const gpu_tuned_call& call, int rank, std::size_t ranks, Holds holds) {
    const auto both = [&](const gpu_tuned_buffer& buffer, std::size_t length) {
        return holds(std::span(buffer.counts, length)) &&
               (call.collective == GPU_TUNED_REDUCE_SCATTER ||
                holds(std::span(buffer.displacements, length)));
    };
    if (const Neighbourhood* edges = call.neighbourhood) {
        return (call.send.counts == nullptr || both(call.send, edges->destinations().size())) &&
               (call.receive.counts == nullptr || both(call.receive, edges->sources().size()));
    }
    return (!has_send_counts(call, rank) || both(call.send, ranks)) &&
           (!has_receive_counts(call, rank) || both(call.receive, ranks));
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

[[gnu::noinline]] void grow(std::vector<int>& values, std::size_t size) { values.resize(size); }

bool are_alike(const gpu_tuned_datatype& one, const gpu_tuned_datatype& other) {
    return one.size == other.size && one.lower_bound == other.lower_bound &&
           one.extent == other.extent && one.true_lower_bound == other.true_lower_bound &&
           one.true_extent == other.true_extent && one.dense == other.dense &&
           one.vector == other.vector;
}

}  // namespace

std::uint32_t ArgumentRecord::hash_of(const gpu_tuned_call& given, int rank) {
    const auto count = static_cast<std::uint64_t>(
        has_receive_counts(given, rank) ? given.receive.counts[rank] : given.receive.count);
    const auto sent = static_cast<std::uint64_t>(has_send_counts(given, rank) ? given.send.counts[0]
                                                                              : given.send.count);
    const std::uint64_t sum = reinterpret_cast<std::uintptr_t>(given.op) +
                              3 * reinterpret_cast<std::uintptr_t>(given.receive.datatype) +
                              given.collective + (static_cast<std::uint64_t>(given.root) << 48) +
                              (count << 32) + (sent << 16);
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
    std::size_t used = 0;
    return all_arrays(call_, rank_, ranks_, [&](std::span<const int> array) {
        if (arrays_.size() < used + array.size()) [[unlikely]] {
            grow(arrays_, used + array.size());
        }
        for (const int value : array) {
            arrays_[used++] = value;
        }
        return true;
    });
}

[[gnu::flatten]] bool ArgumentRecord::details_match(const gpu_tuned_call& now,
                                                    const gpu_tuned_services& services) const {
    for (const Derived& type : std::span(derived_).first(derived_count_)) {
        gpu_tuned_datatype description;
        services.describe_datatype(type.handle, &description);
        if (!are_alike(description, type.description) ||
            layout_id_of(type.handle, description, services) != type.layout_id) {
            return false;
        }
    }
    if (gpu_tuned_reduction reduction;
        reduction_ && (!services.describe_reduction(now.op, now.receive.datatype, &reduction) ||
                       reduction.op != reduction_->op || reduction.element != reduction_->element ||
                       reduction.commutative != reduction_->commutative)) {
        return false;
    }
    const int* known = arrays_.data();
    return id_of_neighbourhood(now) == neighbourhood_id_ &&
           all_arrays(now, rank_, ranks_, [&](std::span<const int> array) {
               int difference = 0;
               for (const int value : array) {
                   difference |= value ^ *known++;
               }
               return difference == 0;
           });
}

}  // namespace gpu_tuned
