// The handles of mpi_gpu_tuned.h, freed at the end of their scope.
#pragma once

#include <mpi_gpu_tuned.h>

#include <array>

#include "support/job.hpp"

extern "C" int create_half_in_c(gpu_tuned_half_format format, gpu_tuned_half* half);

namespace gpu_tuned::test {

struct Half : gpu_tuned_half {
    explicit Half(gpu_tuned_half_format format,
                  decltype(create_half_in_c) create = gpu_tuned_half_create)
        : gpu_tuned_half{} {
        expect(create(format, this) == MPI_SUCCESS, "the handles could not be created");
    }
    Half(const Half&) = delete;
    Half& operator=(const Half&) = delete;
    ~Half() { gpu_tuned_half_free(this); }

    [[nodiscard]] std::array<MPI_Op, 4> ops() const { return {sum, prod, min, max}; }
};

}  // namespace gpu_tuned::test
