// What each collective means: the table in shape.hpp, in terms of origins.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/contents.hpp"
#include "checker/place.hpp"
#include "schedule/shape.hpp"

namespace gpu_tuned::checker {

// One rank's buffers. A buffer that the rank does not have is empty.
struct Buffers {
    std::size_t input_bytes = 0;
    std::size_t output_bytes = 0;
    BufferRange contribution;  // the whole input or, in place, part of the output
    BufferRange untouched;     // of the output
};

// In a reduction, operand k is rank k's contribution and an origin is an offset in it. Where data
// only moves there is one operand, all contributions end to end, so that the blocks of
// neighbouring ranks make one piece. reduce_local has two: the input and the output.
class Definition {
public:
    explicit Definition(std::span<const Shape> shapes);

    [[nodiscard]] Collective collective() const { return shapes_.front().collective; }
    [[nodiscard]] int ranks() const { return static_cast<int>(shapes_.size()); }
    [[nodiscard]] std::size_t element_bytes() const { return shapes_.front().element_bytes; }
    [[nodiscard]] bool reduces() const;
    [[nodiscard]] const Buffers& buffers(int rank) const { return buffers_[index(rank)]; }

    // What the rank's buffers hold before the call.
    void fill(int rank, Contents& input, Contents& output) const;

    // What the rank's output must start with: these origins, each over the first `operands`.
    void expect(int rank, std::vector<Piece>& pieces) const;
    [[nodiscard]] int operands(int rank) const;

    [[nodiscard]] std::string describe_origin(std::size_t origin) const;

private:
    static std::size_t index(int rank) { return static_cast<std::size_t>(rank); }
    [[nodiscard]] const Blocks& sent_by(int rank) const;
    [[nodiscard]] std::size_t origin_on_edge(int rank, int block) const;

    std::span<const Shape> shapes_;
    std::vector<Buffers> buffers_;
    Blocks contributions_;
};

}  // namespace gpu_tuned::checker
