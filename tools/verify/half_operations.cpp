// The ops of mpi_gpu_tuned.h, against the arithmetic that the header has for hosts.
#include <mpi_gpu_tuned.h>

#include <cstring>

#include "verify/operation.hpp"

namespace gpu_tuned::job {
namespace {

template <class Bits>
void add_operations(std::vector<Operation>& all, gpu_tuned_half_format format,
                    const char* type_name, bool any_bits) {
    const std::shared_ptr<gpu_tuned_half> half(new gpu_tuned_half, [](gpu_tuned_half* handles) {
        gpu_tuned_half_free(handles);
        delete handles;
    });
    gpu_tuned_half_create(format, half.get());
    const Type type = predefined(half->datatype, sizeof(Bits));
    type->name = type_name;

    const auto add = [&](const char* name, MPI_Op& handle, gpu_tuned_op_ op) {
        const auto generate = [=](Random& random, std::byte* item) {
            const float exact = random.pick({-2.0F, -1.0F, 0.5F, 1.0F, 2.0F});
            const auto bits = static_cast<Bits>(
                any_bits ? random.next() : gpu_tuned_half_from_float(format, exact));
            std::memcpy(item, &bits, sizeof bits);
        };
        const auto combine = [=](const std::byte* left, std::byte* right) {
            gpu_tuned_combine_at_(format, op, left, right);
        };
        all.push_back({name, {half, &handle}, type, true, sizeof(Bits), generate, combine, {}});
    };
    add("sum", half->sum, gpu_tuned_sum_);
    add("prod", half->prod, gpu_tuned_prod_);
    add("min", half->min, gpu_tuned_min_);
    add("max", half->max, gpu_tuned_max_);
}

}  // namespace

std::vector<Operation> half_operations(bool any_bits) {
    std::vector<Operation> all;
    add_operations<std::uint16_t>(all, GPU_TUNED_FLOAT16, "fp16", any_bits);
    add_operations<std::uint16_t>(all, GPU_TUNED_BFLOAT16, "bf16", any_bits);
    if (any_bits) {
        add_operations<std::uint8_t>(all, GPU_TUNED_FLOAT8_E4M3, "e4m3", any_bits);
        add_operations<std::uint8_t>(all, GPU_TUNED_FLOAT8_E5M2, "e5m2", any_bits);
    }
    return all;
}

}  // namespace gpu_tuned::job
