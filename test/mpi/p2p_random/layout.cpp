#include "p2p_random/layout.hpp"

#include <array>
#include <numeric>

#include "support/datatypes.hpp"
#include "support/random.hpp"

namespace gpu_tuned::test {
namespace {

using Shape = Layout::Shape;

constexpr int kib = 1 << 10;
constexpr int mib = 1 << 20;
// More would take the simulator too long.
constexpr int most_pieces = 5'000;

int beside(Random& random, int edge) { return edge + random.pick({-4, -1, 0, 0, 0, 1, 4, 256}); }

int draw_divisor(Random& random, int number) {
    return std::gcd(number, random.pick({1, 2, 6, 20, 64, 750, 1'024, 4'096, number}));
}

Type make_type(const Layout& layout) {
    Type word = predefined(layout.word == 1 ? MPI_BYTE : MPI_INT, layout.word);
    const int words = layout.pieces * layout.piece;
    switch (layout.shape) {
        case Shape::predefined:
            return word;
        case Shape::contiguous:
            return contiguous(words, word);
        case Shape::shifted:
            return shifted(contiguous(words, word), -40);
        case Shape::padded:
            return padded(contiguous(words, word), 2);
        case Shape::vector:
            return strided(layout.pieces, layout.piece, layout.piece + 3, word);
        case Shape::indexed: {
            Random random{static_cast<std::uint64_t>(words)};
            std::vector<int> positions = permutation(random, layout.pieces + 1);
            positions.pop_back();
            return indexed(positions, contiguous(layout.piece, word));
        }
        case Shape::subarray:
            return interior(layout.pieces, layout.piece, word);
        default:
            return swapped_pair(contiguous(layout.piece, word), contiguous(layout.pieces, word));
    }
}

}  // namespace

int draw_length(Random& random) {
    const int chance = random.below(100);
    if (chance < 35) {
        return random.pick({0, 1, 8, 250, 251, 251, 251, 252});
    }
    if (chance < 50) {
        return random.below(random.pick({300, 3'000, 100'000}));
    }
    if (chance < 90) {
        return beside(random, random.pick({4 * kib, 16 * kib, 64 * kib}));
    }
    return beside(random, chance < 97 ? 512 * kib : 2 * mib);
}

int draw_huge_length(Random& random) { return 16 * mib + random.pick({1, 4, 4 * kib, mib}); }

Layout Layout::draw(Random& random, int bytes, int word) {
    const int words = bytes / word;
    Layout layout{.bytes = bytes, .word = word, .count = words};
    layout.misalignment = word * random.pick({0, 0, 1, 3});
    if (random.one_in(2)) {
        return layout;
    }
    layout.shape = static_cast<Shape>(1 + random.below(static_cast<int>(Shape::swapped)));
    const int in_element = words == 0 ? 6 : draw_divisor(random, words);
    layout.count = words / in_element;
    layout.piece = draw_divisor(random, in_element);
    layout.pieces = in_element / layout.piece;
    if (layout.shape == Shape::swapped && words < 2) {
        layout.shape = Shape::padded;
    } else if (layout.shape == Shape::swapped || words / layout.piece > most_pieces) {
        layout.shape = Shape::swapped;
        layout.count = 1;
        layout.pieces = 1 + random.below(words / 2);
        layout.piece = words - layout.pieces;
    }
    return layout;
}

Block Layout::make_block() const { return {make_type(*this), count}; }

std::string Layout::describe() const {
    constexpr std::array names{"predefined", "contiguous", "shifted",  "padded",
                               "vector",     "indexed",    "subarray", "swapped"};
    return fmt::format("{} bytes as {} {}({},{}) of {}", bytes, count,
                       names.at(static_cast<std::size_t>(shape)), pieces, piece,
                       word == 1 ? "byte" : "int");
}

}  // namespace gpu_tuned::test
