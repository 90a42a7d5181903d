// Where the packed bytes of a non-contiguous datatype lie in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/gpu/abi.hpp"

namespace gpu_tuned::kernels {

// The runs of one element. Element k of a buffer lies k extents after the first.
class Layout {
public:
    explicit Layout(std::ptrdiff_t extent);
    // Makes it a new one, with no runs, that keeps its storage.
    void reset(std::ptrdiff_t extent);

    // Adds `count` blocks that come next in packed order, merging them with the last run if it can.
    void append(std::ptrdiff_t displacement, std::size_t block_bytes, std::size_t count,
                std::ptrdiff_t stride);

    [[nodiscard]] std::span<const Run> runs() const { return runs_; }
    [[nodiscard]] std::ptrdiff_t extent() const { return extent_; }
    [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }
    // The displacement of an element's lowest byte, and that just past its highest.
    [[nodiscard]] std::ptrdiff_t lowest() const { return lowest_; }
    [[nodiscard]] std::ptrdiff_t highest() const { return highest_; }
    // The largest power of two, up to widest_access, that divides the size and place of all blocks.
    [[nodiscard]] std::size_t alignment() const;
    // Never repeats within a process, unlike the object's address.
    [[nodiscard]] std::uint64_t id() const { return id_; }

    // These move the packed bytes from `offset` on of the host buffer at `base`, which may be null
    // (MPI_BOTTOM). They may start and end anywhere within a block.
    void pack(std::span<std::byte> packed, const std::byte* base, std::size_t offset) const;
    void unpack(std::span<const std::byte> packed, std::byte* base, std::size_t offset) const;

private:
    std::vector<Run> runs_;
    std::ptrdiff_t extent_;
    std::size_t element_bytes_ = 0;
    std::ptrdiff_t lowest_ = PTRDIFF_MAX;
    std::ptrdiff_t highest_ = PTRDIFF_MIN;
    std::size_t geometry_bits_ = 0;  // sizes and places in all runs but the last, or-ed together
    std::uint64_t id_;
};

}  // namespace gpu_tuned::kernels
