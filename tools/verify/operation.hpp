// Reductions with arithmetic of the tests' own. Their inputs give exact results in any grouping.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "verify/datatype.hpp"
#include "verify/random.hpp"

namespace gpu_tuned::job {

// The functions work on one packed item. An element of `type` holds a whole number of items.
struct Operation {
    std::string name;
    std::shared_ptr<MPI_Op> handle;
    Type type;
    bool commutative = true;
    std::size_t item_bytes = 0;
    std::function<void(Random&, std::byte* item)> generate;
    std::function<void(const std::byte* left, std::byte* right_and_result)> combine;
    // Gives equal values equal bytes. Empty where they have them anyway.
    std::function<void(std::byte* item)> normalise;
};

// Every predefined op on every predefined type that this Open MPI allows it on.
const std::vector<Operation>& predefined_operations();
const Operation& predefined_operation(MPI_Op op, MPI_Datatype type);

// Those of mpi_gpu_tuned.h. With `any_bits`, results are exact for two operands only. The
// 8-bit formats come only then, since they round even the sum of a few small numbers.
std::vector<Operation> half_operations(bool any_bits);

// User-defined ops on 2x2 matrices of MPI_UINT32_T. `type` may hold any number, in any layout.
Type matrix_entry();
Operation matrix_sum(const Type& type);
Operation matrix_product(const Type& type = contiguous(4, matrix_entry()));  // does not commute

}  // namespace gpu_tuned::job
