// The arguments of a call, to tell whether a later call on the same rank has the same. It leaves
// out the two addresses and the count of the receive buffer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "bridge/bridge.h"

namespace gpu_tuned {

class ArgumentRecord {
public:
    // Then follow the datatypes and the reduction, as they are found to be significant.
    void begin(const gpu_tuned_call& given, int rank, int ranks) {
        call_ = given;
        rank_ = rank;
        ranks_ = ranks;
        derived_count_ = 0;
        reduction_.reset();
        has_details_ = false;
    }
    // A handle that is not predefined may be freed, and its address given to another.
    void note_derived(void* datatype, const gpu_tuned_datatype& description) {
        if (derived_count_ < derived_.size()) {
            derived_[derived_count_] = {datatype, description, 0};
        }
        ++derived_count_;
    }
    void note_reduction(const gpu_tuned_reduction& reduction) {
        if (derived_count_ > 0 || reduction.op == GPU_TUNED_NO_OP) {
            reduction_ = reduction;
        }
    }
    // False if the arguments are not of a kind that it can recognise.
    [[nodiscard]] bool finish(const gpu_tuned_services& services) {
        has_details_ = derived_count_ > 0 || reduction_ || gpu_tuned_has_counts(&call_.send) ||
                       gpu_tuned_has_counts(&call_.receive) || call_.neighbourhood != nullptr;
        return !has_details_ || take_details(services);
    }

    [[nodiscard]] bool matches(const gpu_tuned_call& now,
                               const gpu_tuned_services& services) const {
        // Each alone, or the compiler would take all that follows for unlikely.
        const auto same = [](auto one, auto other) { return __builtin_expect(one == other, true); };
        if (!(same(now.collective, call_.collective) && same(now.op, call_.op) &&
              same(now.receive.datatype, call_.receive.datatype) && same(now.root, call_.root) &&
              same(now.in_place, call_.in_place) && same(now.send.count, call_.send.count) &&
              same(now.send.datatype, call_.send.datatype))) {
            return false;
        }
        if (has_details_) [[unlikely]] {
            return details_match(now, services);
        }
        return true;
    }

    // Equal for calls that match, and seldom for others.
    [[nodiscard]] static std::uint32_t hash_of(const gpu_tuned_call& given, int rank,
                                               const gpu_tuned_services& services);

    [[nodiscard]] int rank() const { return rank_; }

private:
    struct Derived {
        void* handle;
        gpu_tuned_datatype description;
        std::uint64_t layout_id;
    };

    // A count and its displacement.
    struct Block {
        std::ptrdiff_t count;
        std::ptrdiff_t displacement;
    };

    bool take_details(const gpu_tuned_services& services);
    [[nodiscard]] bool handles_mean_the_same(const gpu_tuned_call& now,
                                             const gpu_tuned_services& services) const;
    [[nodiscard]] bool details_match(const gpu_tuned_call& now,
                                     const gpu_tuned_services& services) const;

    bool has_details_ = false;  // any of those after `ranks_`
    gpu_tuned_call call_{};     // its arrays are the application's, and may be gone
    int rank_ = 0;
    int ranks_ = 0;
    std::size_t derived_count_ = 0;
    std::optional<gpu_tuned_reduction> reduction_;
    std::uint64_t neighbourhood_id_ = 0;
    // Of the arrays that are significant.
    std::vector<Block> sent_;
    std::vector<Block> received_;
    std::array<Derived, 2> derived_{};
};

}  // namespace gpu_tuned
