#include "kernels/datatype/layout.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <stdexcept>

namespace gpu_tuned::kernels {
namespace {

std::atomic<std::uint64_t> next_id{1};

// Extends `run` by `next` if together they are one block, or evenly spaced equal blocks.
bool merge(Run& run, const Run& next) {
    const Distance gap = next.displacement - run.displacement;
    if (run.count == 1 && next.count == 1 && gap == static_cast<Distance>(run.block_bytes)) {
        run.block_bytes += next.block_bytes;
        return true;
    }
    const Distance stride = run.count == 1 ? gap : run.stride;
    if (run.block_bytes != next.block_bytes || gap != stride * static_cast<Distance>(run.count) ||
        (next.count > 1 && next.stride != stride)) {
        return false;
    }
    run.stride = stride;
    run.count += next.count;
    return true;
}

Size geometry_bits(const Run& run) {
    return static_cast<Size>(run.displacement | run.stride) | run.block_bytes;
}

// Blocks in the user's buffer, and the packed bytes that they correspond to.
struct Blocks {
    Address packed;
    Address scattered;
    Distance stride;
    Size count;
};

template <Direction direction>
[[gnu::always_inline]] inline void move_each(Blocks blocks, Size block_bytes) {
#pragma GCC unroll 4
    for (; blocks.count > 0; --blocks.count) {
        // NOLINTBEGIN(performance-no-int-to-ptr): a null base rules out pointer arithmetic
        auto* const packed = reinterpret_cast<std::byte*>(blocks.packed);
        auto* const scattered = reinterpret_cast<std::byte*>(blocks.scattered);
        // NOLINTEND(performance-no-int-to-ptr)
        if constexpr (direction == Direction::pack) {
            std::memcpy(packed, scattered, block_bytes);
        } else {
            std::memcpy(scattered, packed, block_bytes);
        }
        blocks.packed += block_bytes;
        blocks.scattered += blocks.stride;
    }
}

// A size known to the compiler turns the call of memcpy into a load and a store.
template <Direction direction, Size... common>
void move_sized(const Blocks& blocks, Size block_bytes) {
    if (!((block_bytes == common && (move_each<direction>(blocks, common), true)) || ...)) {
        move_each<direction>(blocks, block_bytes);
    }
}

template <Direction direction>
void move_blocks(const Blocks& blocks, Size block_bytes) {
    move_sized<direction, 8, 4, 16, 1, 2, 12, 24, 32, 48, 64, 128>(blocks, block_bytes);
}

// Moves `bytes` of a run, from `skip` packed bytes into it.
template <Direction direction>
void move_run(const Run& run, Address element, Address packed, Size skip, Size bytes) {
    Address block = element + run.displacement;
    if (skip == 0 && bytes == run.count * run.block_bytes) {
        move_blocks<direction>({packed, block, run.stride, run.count}, run.block_bytes);
        return;
    }
    block += skip / run.block_bytes * run.stride;
    if (const Size inside = skip % run.block_bytes; inside > 0) {
        const Size head = std::min(bytes, run.block_bytes - inside);
        move_each<direction>({packed, block + inside, 0, 1}, head);
        packed += head;
        block += run.stride;
        bytes -= head;
    }
    const Size whole = bytes / run.block_bytes;
    move_blocks<direction>({packed, block, run.stride, whole}, run.block_bytes);
    if (const Size tail = bytes % run.block_bytes; tail > 0) {
        move_each<direction>({packed + bytes - tail, block + whole * run.stride, 0, 1}, tail);
    }
}

// The whole buffer as one run, if the blocks of all its elements are evenly spaced.
std::optional<Run> as_one_run(const Layout& layout, Size packed_end) {
    Run run = layout.runs().front();
    if (run.count == 1) {
        run.stride = layout.extent();
    }
    if (layout.runs().size() > 1 ||
        run.stride * static_cast<Distance>(run.count) != layout.extent()) {
        return std::nullopt;
    }
    if (run.stride == static_cast<Distance>(run.block_bytes)) {
        run.block_bytes = packed_end;
    }
    run.count = (packed_end + run.block_bytes - 1) / run.block_bytes;
    return run;
}

template <Direction direction>
void move_range(const Layout& layout, std::span<const std::byte> range, const std::byte* base,
                Size offset) {
    if (range.empty()) {
        return;
    }
    const auto runs = layout.runs();
    if (runs.empty()) {
        throw std::invalid_argument("cannot move bytes of a datatype that has none");
    }
    auto packed = reinterpret_cast<Address>(range.data());
    auto element = reinterpret_cast<Address>(base);
    if (const auto run = as_one_run(layout, offset + range.size())) {
        move_run<direction>(*run, element, packed, offset, range.size());
        return;
    }
    element += offset / layout.element_bytes() * layout.extent();
    const Size within = offset % layout.element_bytes();
    auto run = std::ranges::upper_bound(runs, within, {}, &Run::packed_offset) - 1;
    for (Size skip = within - run->packed_offset, left = range.size(); left > 0; skip = 0) {
        const Size bytes = std::min(left, run->count * run->block_bytes - skip);
        move_run<direction>(*run, element, packed, skip, bytes);
        packed += bytes;
        left -= bytes;
        if (++run == runs.end()) {
            run = runs.begin();
            element += layout.extent();
        }
    }
}

}  // namespace

Layout::Layout(std::ptrdiff_t extent) : extent_(extent), id_(next_id++) {}

void Layout::reset(std::ptrdiff_t extent) {
    std::vector<Run> storage = std::move(runs_);
    storage.clear();
    *this = Layout(extent);
    runs_ = std::move(storage);
}

void Layout::append(std::ptrdiff_t displacement, std::size_t block_bytes, std::size_t count,
                    std::ptrdiff_t stride) {
    if (block_bytes == 0 || count == 0) {
        return;
    }
    Run run{displacement, stride, block_bytes, count, element_bytes_};
    if (count == 1 || stride == static_cast<Distance>(block_bytes)) {
        run = {displacement, 0, block_bytes * count, 1, element_bytes_};
    }
    element_bytes_ += block_bytes * count;
    const Distance to_last = stride * static_cast<Distance>(count - 1);
    lowest_ = std::min<Distance>(lowest_, displacement + std::min<Distance>(to_last, 0));
    highest_ = std::max<Distance>(highest_, displacement + std::max<Distance>(to_last, 0) +
                                                static_cast<Distance>(block_bytes));
    // A block that has grown may now match the run before it, so merging goes on backwards.
    while (!runs_.empty() && merge(runs_.back(), run)) {
        run = runs_.back();
        runs_.pop_back();
    }
    // The last run may yet grow, and so become better aligned.
    if (!runs_.empty()) {
        geometry_bits_ |= geometry_bits(runs_.back());
    }
    runs_.push_back(run);
}

std::size_t Layout::alignment() const {
    const Size last = runs_.empty() ? 0 : geometry_bits(runs_.back());
    const Size bits = geometry_bits_ | last | static_cast<Size>(extent_) | widest_access;
    return bits & -bits;
}

void Layout::pack(std::span<std::byte> packed, const std::byte* base, std::size_t offset) const {
    move_range<Direction::pack>(*this, packed, base, offset);
}

void Layout::unpack(std::span<const std::byte> packed, std::byte* base, std::size_t offset) const {
    move_range<Direction::unpack>(*this, packed, base, offset);
}

}  // namespace gpu_tuned::kernels
