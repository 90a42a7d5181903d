// Whether calls run as in-kernel collectives.
#pragma once

#include "support/gpu.hpp"
#include "support/random.hpp"
#include "support/test_case.hpp"

namespace gpu_tuned::test {

inline void expect_in_kernel(unsigned long long wanted, const std::function<void()>& action) {
    const unsigned long long before = read_counter("in_kernel_calls");
    action();
    const unsigned long long calls = read_counter("in_kernel_calls") - before;
    expect(calls == wanted, "{} calls ran in a kernel, not {}", calls, wanted);
}

// What `reduce(data, count)` makes of random bits on the GPU, which give NaNs and sums that round.
inline std::vector<std::uint16_t> reduce_random_bits(
    MPI_Datatype type, unsigned long long in_kernel,
    const std::function<void(void*, int)>& reduce) {
    constexpr int bytes = 6000;
    int size = 0;
    MPI_Type_size(type, &size);
    Random random{options().seed, static_cast<std::uint64_t>(world().rank())};
    std::vector<std::uint16_t> input(bytes / 2);
    for (std::size_t i = 0; i < input.size(); ++i) {
        const auto bits = static_cast<std::uint16_t>(random.next());
        input[i] = i < input.size() / 2 ? bits : (bits & 0x801f) | 0x3fe0;  // of like magnitude
    }
    Allocation data(Memory::device, bytes);
    data.write(0, input);
    expect_in_kernel(in_kernel, [&] { reduce(data.data(), bytes / size); });
    auto result = data.read<std::uint16_t>(0, input.size());
    expect(result != input, "nothing was reduced");
    return result;
}

inline std::vector<std::uint16_t> allreduce_random_bits(const Communicator& comm, MPI_Datatype type,
                                                        MPI_Op op, unsigned long long in_kernel) {
    return reduce_random_bits(type, in_kernel, [&](void* data, int count) {
        MPI_Allreduce(MPI_IN_PLACE, data, count, type, op, comm.handle());
    });
}

inline Communicator host_driven_duplicate(const std::vector<Forcing>& forcings) {
    const Switch off("one_kernel_max_bytes", false);
    return world().duplicate(forcings);
}

inline void fail_once(const char* function) {
    gpu_runtime().library().call<void>("hipsim_fail", function, 1);
}

}  // namespace gpu_tuned::test
