// The translations of a communicator's last few different calls. Programs call in loops, and
// translating and planning take as many instructions as the rest of a small call.
#pragma once

#include <array>
#include <memory>

#include "call/call.hpp"

namespace gpu_tuned {

class RecentCalls {
public:
    explicit RecentCalls(const Process& process) : first_(process) {}
    RecentCalls(const RecentCalls&) = delete;
    RecentCalls& operator=(const RecentCalls&) = delete;
    ~RecentCalls() = default;

    // The call stays in place, and is valid until the next one.
    [[nodiscard]] Call& assign(const gpu_tuned_call& given, int rank, int ranks) {
        return latest_->repeat(given, rank, ranks) ? *latest_ : assign_other(given, rank, ranks);
    }

    // Forgets the calls that hold the layout of a derived datatype.
    void release_layouts();

private:
    static constexpr std::size_t capacity = 8;

    Call& assign_other(const gpu_tuned_call& given, int rank, int ranks);
    [[nodiscard]] Call& at(std::size_t index) { return index == 0 ? first_ : *others_[index - 1]; }

    Call* latest_ = &first_;
    std::size_t latest_index_ = 0;
    std::size_t used_ = 1;
    std::size_t newest_ = 0;  // the last to be translated in the place of another
    std::array<std::uint32_t, capacity> hashes_{};
    std::array<std::unique_ptr<Call>, capacity - 1> others_;
    Call first_;
};

}  // namespace gpu_tuned
