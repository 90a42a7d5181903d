#include "verify/float_sum.hpp"

#include <mpi_gpu_tuned_stream.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "mpi_job/gpu_runtime.hpp"

namespace gpu_tuned::job {
namespace {

// A prime, so that no misplaced piece lands on its own values. Sums are exact to 2,000 ranks.
constexpr std::size_t period = 2039;
constexpr std::size_t piece_bytes = 128 * period * sizeof(float);

int weight_of(int rank) { return rank % 7 + 1; }

// Every piece of a buffer holds this.
std::vector<float> piece_of(const FloatSum& sum, int weight) {
    std::vector<float> values(std::min(sum.bytes, piece_bytes) / sizeof(float));
    for (std::size_t index = 0; index < values.size(); ++index) {
        values[index] = index < period
                            ? static_cast<float>(((7 * index + sum.round) % period + 1) * weight)
                            : values[index - period];
    }
    return values;
}

}  // namespace

void FloatSum::fill() const {
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    const std::vector<float> piece = piece_of(*this, weight_of(rank));
    for (std::size_t done = 0; done < bytes; done += piece_bytes) {
        gpu_runtime().copy(input + done, piece.data(), std::min(piece_bytes, bytes - done));
    }
}

void FloatSum::run() const {
    MPI_Allreduce(input == output ? MPI_IN_PLACE : input, output,
                  static_cast<int>(bytes / sizeof(float)), MPI_FLOAT, MPI_SUM, comm);
}

void FloatSum::enqueue() const {
    MPIX_Allreduce_enqueue(input == output ? MPI_IN_PLACE : input, output,
                           static_cast<int>(bytes / sizeof(float)), MPI_FLOAT, MPI_SUM, comm);
}

std::string FloatSum::fault() const {
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    int total_weight = 0;
    for (int rank = 0; rank < ranks; ++rank) {
        total_weight += weight_of(rank);
    }
    const std::vector<float> wanted = piece_of(*this, total_weight);
    std::vector<float> found(wanted.size());
    for (std::size_t done = 0; done < bytes; done += piece_bytes) {
        const std::size_t length = std::min(piece_bytes, bytes - done);
        gpu_runtime().copy(found.data(), output + done, length);
        if (std::memcmp(std::as_bytes(std::span(wanted)).data(),
                        std::as_bytes(std::span(found)).data(), length) != 0) {
            const auto [good, bad] = std::ranges::mismatch(wanted, found);
            return fmt::format("element {} of {} is {}, not {}",
                               done / sizeof(float) + (good - wanted.begin()),
                               bytes / sizeof(float), *bad, *good);
        }
    }
    return {};
}

}  // namespace gpu_tuned::job
