#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/datatype/layout.hpp"
#include "transport/link/link.hpp"

namespace gpu_tuned {

// Where a range of packed bytes starts in memory.
struct Place {
    std::byte* data = nullptr;  // the first byte; with a layout, the base of the buffer
    device::Gpu* gpu = nullptr;
    const kernels::Layout* layout = nullptr;
    std::size_t offset = 0;  // with a layout, the first byte's packed offset
    bool pinned = false;     // as a Chunk's

    [[nodiscard]] bool is_plain_host() const { return gpu == nullptr && layout == nullptr; }
    [[nodiscard]] Place operator+(std::size_t bytes) const {
        return layout == nullptr ? Place{data + bytes, gpu, nullptr, 0, pinned}
                                 : Place{data, gpu, layout, offset + bytes, pinned};
    }
    bool operator==(const Place&) const = default;
};

// A buffer as a schedule sees it, one run of packed bytes, mapped onto the memory that holds them.
class BufferView {
public:
    struct Span {
        Place place;
        std::size_t bytes = 0;
    };

    void clear() {
        first_ = {};
        size_ = 0;
        later_.clear();
    }

    void append(const Place& place, std::size_t bytes) {
        if (bytes == 0) {
            return;
        }
        if (size_ == 0) {
            first_ = {place, 0, bytes};
        } else if (Piece& last = later_.empty() ? first_ : later_.back(); last.at(size_) == place) {
            last.end += bytes;
        } else {
            later_.push_back({place, size_, size_ + bytes});
        }
        size_ += bytes;
    }

    // Some of the bytes of another view.
    void append(const BufferView& other, std::size_t offset, std::size_t bytes) {
        for (const std::size_t end = offset + bytes; offset < end;) {
            const Span span = other.at(offset);
            append(span.place, std::min(span.bytes, end - offset));
            offset += span.bytes;
        }
    }

    // To the same bytes of another buffer. The sum wraps around, and may start from MPI_BOTTOM.
    void shift(std::uintptr_t distance) {
        for_each_place([&](Place& place) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            place.data = reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(place.data) +
                                                      distance);
        });
    }
    // For a contiguous view. An empty one stays so.
    void stretch(std::size_t bytes) {
        if (size_ > 0) {
            size_ = first_.end = bytes;
        }
    }
    void move_to(device::Gpu* gpu) {
        for_each_place([&](Place& place) { place.gpu = gpu; });
    }
    // The address of one of its bytes. It must have some, and not be at MPI_BOTTOM.
    [[nodiscard]] const std::byte* some_byte() const {
        const Place& place = first_.place;
        return place.data + (place.layout == nullptr ? 0 : place.layout->lowest());
    }

    // The bytes from `offset` on, as far as one place describes them.
    [[nodiscard]] Span at(std::size_t offset) const {
        const Piece& piece = offset < first_.end
                                 ? first_
                                 : *std::ranges::upper_bound(later_, offset, {}, &Piece::end);
        return {piece.at(offset), piece.end - offset};
    }

    // Whether each element lies within one place, which reducing it requires.
    [[nodiscard]] bool keeps_whole(std::size_t element_bytes) const {
        return !any_piece([&](const Piece& piece) { return piece.end % element_bytes != 0; });
    }

    [[nodiscard]] std::size_t size() const { return size_; }

    template <class Visit>
    void for_each_span(Visit visit) const {
        if (size_ > 0) {
            visit(Span{first_.place, first_.end});
        }
        for (const Piece& piece : later_) {
            visit(Span{piece.place, piece.end - piece.begin});
        }
    }

    // A GPU may come more than once.
    template <class Visit>
    void for_each_gpu(Visit visit) const {
        for_each_span([&](const Span& span) {
            if (span.place.gpu != nullptr) {
                visit(*span.place.gpu);
            }
        });
    }

    [[nodiscard]] bool has_gpu_memory() const {
        return any_piece([](const Piece& piece) { return piece.place.gpu != nullptr; });
    }

    // Where the first bytes are, if there are any.
    [[nodiscard]] Place front() const { return first_.place; }

    bool operator==(const BufferView&) const = default;

    [[nodiscard]] bool is_contiguous() const {
        return first_.end == size_ && first_.place.layout == nullptr;
    }
    [[nodiscard]] bool is_plain_host() const {
        return is_contiguous() && first_.place.gpu == nullptr;
    }

private:
    struct Piece {
        Place place;
        std::size_t begin = 0;
        std::size_t end = 0;

        [[nodiscard]] Place at(std::size_t offset) const { return place + (offset - begin); }
        bool operator==(const Piece&) const = default;
    };

    template <class Change>
    void for_each_place(Change change) {
        if (size_ > 0) {
            change(first_.place);
            for (Piece& piece : later_) {
                change(piece.place);
            }
        }
    }

    template <class Holds>
    [[nodiscard]] bool any_piece(Holds holds) const {
        bool found = holds(first_);
        for (const Piece& piece : later_) {
            found = found || holds(piece);
        }
        return found;
    }

    // Most views have only this one, which then costs no other cache line.
    Piece first_;
    std::size_t size_ = 0;
    std::vector<Piece> later_;
};

}  // namespace gpu_tuned
