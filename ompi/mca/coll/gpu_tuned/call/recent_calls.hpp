// The translations of a communicator's last few different calls. Programs call in loops, and
// translating and planning take as many instructions as the rest of a small call.
#pragma once

#include <array>
#include <memory>

#include "call/call.hpp"

namespace gpu_tuned {

class RecentCalls {
public:
    RecentCalls(const Process& process, int rank, int ranks)
        : rank_(rank), ranks_(ranks), first_(process) {}
    RecentCalls(const RecentCalls&) = delete;
    RecentCalls& operator=(const RecentCalls&) = delete;
    ~RecentCalls() = default;

    [[nodiscard]] const Call& latest() const { return latest_->call; }
    [[nodiscard]] const Call& expected() const { return latest_->successor->call; }
    // The call stays in place, and is valid until the next one.
    [[nodiscard]] Call& assign(const gpu_tuned_call& given) {
        Entry* const expected = latest_->successor;
        if (!expected->call.repeat(given)) [[unlikely]] {
            return assign_other(given);
        }
        latest_ = expected;
        return expected->call;
    }

    // Forgets the calls that hold the layout of a derived datatype.
    void release_layouts();

private:
    static constexpr std::size_t capacity = 8;

    struct Entry {
        explicit Entry(const Process& process) : call(process) {}

        Entry* successor = this;  // that came after it last time
        Call call;
    };

    Call& assign_other(const gpu_tuned_call& given);
    Call& go_on_to(std::size_t index);
    [[nodiscard]] Entry& at(std::size_t index) { return index == 0 ? first_ : *others_[index - 1]; }

    Entry* latest_ = &first_;
    int rank_;
    int ranks_;
    std::size_t used_ = 1;
    std::size_t newest_ = 0;  // the last to be translated
    std::array<std::uint32_t, capacity> hashes_{};
    std::array<std::unique_ptr<Entry>, capacity - 1> others_;
    Entry first_;
};

}  // namespace gpu_tuned
