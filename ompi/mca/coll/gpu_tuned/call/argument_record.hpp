// The arguments of a call but for its two addresses, to tell whether a later call has the same.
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
        has_details_ = derived_count_ > 0 || reduction_ || call_.send.counts != nullptr ||
                       call_.receive.counts != nullptr || call_.neighbourhood != nullptr;
        return !has_details_ || take_details(services);
    }

    [[nodiscard]] bool matches(const gpu_tuned_call& now, int rank, int ranks,
                               const gpu_tuned_services& services) const {
        // One branch, which the compiler would otherwise take for ten unlikely ones.
        const auto address = [](const void* handle) {
            return reinterpret_cast<std::uintptr_t>(handle);
        };
        const std::uintptr_t handles =
            (address(now.op) ^ address(call_.op)) |
            (address(now.send.datatype) ^ address(call_.send.datatype)) |
            (address(now.receive.datatype) ^ address(call_.receive.datatype));
        const int numbers = (now.collective ^ call_.collective) | (now.root ^ call_.root) |
                            (now.in_place ^ call_.in_place) | (now.send.count ^ call_.send.count) |
                            (now.receive.count ^ call_.receive.count) | (rank ^ rank_) |
                            (ranks ^ ranks_);
        if ((handles | static_cast<unsigned>(numbers)) != 0) [[unlikely]] {
            return false;
        }
        if (has_details_) [[unlikely]] {
            return details_match(now, services);
        }
        return true;
    }

    // Equal for calls that match, and seldom for others.
    [[nodiscard]] static std::uint32_t hash_of(const gpu_tuned_call& given, int rank);

    [[nodiscard]] int rank() const { return rank_; }

private:
    struct Derived {
        void* handle;
        gpu_tuned_datatype description;
        std::uint64_t layout_id;
    };

    bool take_details(const gpu_tuned_services& services);
    [[nodiscard]] bool details_match(const gpu_tuned_call& now,
                                     const gpu_tuned_services& services) const;

    gpu_tuned_call call_{};  // its arrays are the application's, and may be gone
    int rank_ = 0;
    int ranks_ = 0;
    bool has_details_ = false;  // any of the following
    std::optional<gpu_tuned_reduction> reduction_;
    std::uint64_t neighbourhood_id_ = 0;
    std::size_t derived_count_ = 0;
    std::vector<int> arrays_;  // the significant counts and displacements
    std::array<Derived, 2> derived_{};
};

}  // namespace gpu_tuned
