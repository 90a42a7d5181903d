#include "device/launch/layout_copies.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace gpu_tuned::device {
namespace {

using kernels::Run;

std::ptrdiff_t signed_size(std::size_t size) { return static_cast<std::ptrdiff_t>(size); }

// Integer arithmetic, because the base is null for MPI_BOTTOM.
std::byte* displaced(const std::byte* base, std::ptrdiff_t distance) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(base) + distance);
}

// How a piece repeats: `count` times, this far apart in the buffer and in the packed bytes.
struct Repeat {
    std::size_t count = 1;
    std::ptrdiff_t buffer_pitch = 0;
    std::size_t packed_pitch = 0;

    [[nodiscard]] bool fits_one_copy(std::size_t bytes) const {
        constexpr std::ptrdiff_t widest_pitch = std::numeric_limits<std::int32_t>::max();
        return count > 1 && buffer_pitch >= signed_size(bytes) &&
               std::max(buffer_pitch, signed_size(packed_pitch)) <= widest_pitch;
    }
    [[nodiscard]] std::size_t copies(std::size_t bytes) const {
        return fits_one_copy(bytes) ? 1 : count;
    }
};

// Positions count the packed bytes of the whole buffer.
class Copier {
public:
    Copier(Runtime& runtime, StreamHandle stream, const Packing& packing)
        : runtime_(runtime),
          stream_(stream),
          packing_(packing),
          element_bytes_(packing.layout.element_bytes()) {}

    void move_all() const {
        std::size_t begin = packing_.offset;
        const std::size_t end = begin + packing_.packed.size();
        while (begin < end) {
            const std::size_t element = begin / element_bytes_;
            const std::size_t within = begin % element_bytes_;
            const std::size_t whole = within == 0 ? (end - begin) / element_bytes_ : 0;
            const std::size_t bytes = whole != 0 ? whole * element_bytes_
                                                 : std::min(end - begin, element_bytes_ - within);
            if (whole != 0) {
                move_elements(element, whole);
            } else {
                move_part_of_element(element, within, within + bytes);
            }
            begin += bytes;
        }
    }

private:
    // A run's blocks form a grid over the elements; go through it the way that takes fewer copies.
    void move_elements(std::size_t first, std::size_t count) const {
        const Repeat elements{count, packing_.layout.extent(), element_bytes_};
        for (const Run& run : packing_.layout.runs()) {
            const Repeat blocks{run.count, run.stride, run.block_bytes};
            if (run.count * elements.copies(run.block_bytes) <
                count * blocks.copies(run.block_bytes)) {
                for (std::size_t block = 0; block < run.count; ++block) {
                    move(first, run, block * run.block_bytes, run.block_bytes, elements);
                }
            } else {
                for (std::size_t element = first; element < first + count; ++element) {
                    move(element, run, 0, run.block_bytes, blocks);
                }
            }
        }
    }

    void move_part_of_element(std::size_t element, std::size_t begin, std::size_t end) const {
        const auto runs = packing_.layout.runs();
        auto run = std::ranges::upper_bound(runs, begin, {}, &Run::packed_offset) - 1;
        while (begin < end) {
            const std::size_t within = begin - run->packed_offset;
            const std::size_t left_in_run = run->count * run->block_bytes - within;
            if (left_in_run == 0) {
                ++run;
                continue;
            }
            const std::size_t wanted = std::min(end - begin, left_in_run);
            const std::size_t bytes =
                std::min(wanted, run->block_bytes - within % run->block_bytes);
            const std::size_t blocks = bytes == run->block_bytes ? wanted / bytes : 1;
            move(element, *run, within, bytes, {blocks, run->stride, run->block_bytes});
            begin += blocks * bytes;
        }
    }

    // The first piece starts `within` packed bytes into `run` of `element`.
    void move(std::size_t element, const Run& run, std::size_t within, std::size_t bytes,
              const Repeat& repeat) const {
        std::byte* in_buffer = displaced(
            packing_.base, signed_size(element) * packing_.layout.extent() + run.displacement +
                               signed_size(within / run.block_bytes) * run.stride +
                               signed_size(within % run.block_bytes));
        std::byte* in_packed =
            packing_.packed.data() +
            (element * element_bytes_ + run.packed_offset + within - packing_.offset);
        RowCopy rows{in_packed, signed_size(repeat.packed_pitch),
                     in_buffer, repeat.buffer_pitch,
                     bytes,     repeat.count};
        if (packing_.direction == Direction::unpack) {
            rows = {in_buffer, rows.from_pitch, in_packed, rows.to_pitch, bytes, repeat.count};
        }
        if (repeat.fits_one_copy(bytes)) {
            return runtime_.copy_rows(stream_, rows);
        }
        for (std::ptrdiff_t row = 0; row < signed_size(rows.rows); ++row) {
            runtime_.copy(stream_, displaced(rows.to, row * rows.to_pitch),
                          displaced(rows.from, row * rows.from_pitch), bytes);
        }
    }

    Runtime& runtime_;
    StreamHandle stream_;
    const Packing& packing_;
    std::size_t element_bytes_;
};

}  // namespace

void queue_as_copies(Runtime& runtime, StreamHandle stream, const Packing& packing) {
    Copier(runtime, stream, packing).move_all();
}

}  // namespace gpu_tuned::device
