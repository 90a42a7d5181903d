// The lengths of random messages, and the datatypes with which each side describes them.
#pragma once

#include <cstdint>
#include <string>

#include "verify/buffer.hpp"
#include "verify/random.hpp"

namespace gpu_tuned::test {

// Most are at or beside a length at which the protocol changes.
int draw_length(job::Random& random);
// One that travels in fragments even between host buffers.
int draw_huge_length(job::Random& random);

// `count` elements, each of `pieces` times `piece` words. Both sides of a message have one word.
struct Layout {
    enum class Shape : std::uint8_t {
        predefined,
        contiguous,
        shifted,
        padded,
        vector,
        indexed,
        subarray,
        swapped  // a struct of `piece` words and, before them in memory, `pieces` words
    };

    // `word` is 1 or sizeof(int), and divides `bytes`.
    static Layout draw(job::Random& random, int bytes, int word);
    static Layout of_bytes(int bytes) { return {.bytes = bytes, .count = bytes}; }

    // With a new datatype.
    [[nodiscard]] job::Block make_block() const;
    [[nodiscard]] std::string describe() const;

    Shape shape = Shape::predefined;
    int bytes = 0;
    int word = 1;
    int count = 0;
    int pieces = 1;
    int piece = 1;
    int misalignment = 0;
};

}  // namespace gpu_tuned::test
