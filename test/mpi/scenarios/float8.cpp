// The 8-bit formats of mpi_gpu_tuned.h. The first two scenarios do not need the component.
#include <mpi_gpu_tuned.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "mpi_job/tool_interface.hpp"
#include "support/gpu.hpp"
#include "support/half.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"
#include "verify/communicator.hpp"

namespace gpu_tuned::test {
namespace {

using Numbers = std::vector<std::uint8_t>;

constexpr std::array formats{GPU_TUNED_FLOAT8_E4M3, GPU_TUNED_FLOAT8_E5M2};
constexpr unsigned sign_bit = 0x80;

// A format's numbers, counted up from zero in steps that double with each exponent.
class Reference {
public:
    explicit Reference(gpu_tuned_half_format format)
        : has_infinity_(format == GPU_TUNED_FLOAT8_E5M2) {
        const std::size_t per_exponent = has_infinity_ ? 4 : 8;
        double step = has_infinity_ ? 0x1p-16 : 0x1p-9;
        while (values_.back() < (has_infinity_ ? 65536 : 448)) {
            values_.push_back(values_.back() + step);
            const std::size_t bits = values_.size() - 1;
            step *= bits % per_exponent == 0 && bits > per_exponent ? 2 : 1;
        }
    }

    // The last is what all greater numbers round to. In E5M2 it stands for infinity.
    [[nodiscard]] const std::vector<double>& values() const { return values_; }

    [[nodiscard]] double value(unsigned bits) const {
        const unsigned magnitude = bits % sign_bit;
        const bool is_infinite = has_infinity_ && magnitude == values_.size() - 1;
        const double absolute = magnitude >= values_.size() ? std::nan("")
                                : is_infinite               ? HUGE_VAL
                                                            : values_[magnitude];
        return bits < sign_bit ? absolute : -absolute;
    }

    [[nodiscard]] std::uint8_t nearest(double number) const {
        if (std::isnan(number)) {
            return has_infinity_ ? 0x7e : 0x7f;
        }
        const double absolute = std::min(std::abs(number), values_.back());
        std::size_t best = 0;
        for (std::size_t bits = 1; bits < values_.size(); ++bits) {
            const double gain =
                std::abs(values_[best] - absolute) - std::abs(values_[bits] - absolute);
            best = gain > 0 || (gain == 0 && bits % 2 == 0) ? bits : best;
        }
        return static_cast<std::uint8_t>(best + (std::signbit(number) ? sign_bit : 0));
    }

    // Sum, product, minimum and maximum.
    [[nodiscard]] std::uint8_t apply(std::size_t op, std::uint8_t left, std::uint8_t right) const {
        const double a = value(left);
        const double b = value(right);
        if (op < 2 || std::isunordered(a, b)) {
            return nearest(op == 1 ? a * b : a + b);
        }
        const bool less = a < b || (a == b && std::signbit(a));
        return less == (op == 2) ? left : right;
    }

private:
    bool has_infinity_;
    std::vector<double> values_{0};
};

// On 2 ranks. `reduce` takes the input, the output and their length in bytes.
template <class Reduce>
void check_every_pair(const Reference& reference, std::size_t op, Memory memory, Reduce reduce) {
    constexpr std::size_t count = 1 << 16;
    const auto operand = [](int rank, std::size_t at) {
        return static_cast<std::uint8_t>(rank == 0 ? at % 256 : at / 256);
    };
    Numbers own(count);
    for (std::size_t at = 0; at < count; ++at) {
        own[at] = operand(world().rank(), at);
    }
    Allocation in(memory, count);
    const Allocation out(memory, count);
    in.write(0, own);
    reduce(in.data(), out.data(), static_cast<int>(count));
    const Numbers found = out.read<std::uint8_t>(0, count);
    for (std::size_t at = 0; at < count; ++at) {
        const std::uint8_t wanted = reference.apply(op, operand(0, at), operand(1, at));
        expect(found[at] == wanted, "{} and {} give {} and not {}", +operand(0, at),
               +operand(1, at), +found[at], +wanted);
    }
}

void served_allreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op) {
    const unsigned long long before = read_counter(Collective::allreduce, "calls");
    MPI_Allreduce(in, out, count, type, op, MPI_COMM_WORLD);
    expect(read_counter(Collective::allreduce, "calls") == before + 1,
           "gpu_tuned did not serve it");
}

SCENARIO(float8_conversions_round_to_nearest_even) {
    for (const gpu_tuned_half_format format : formats) {
        const Reference reference(format);
        for (unsigned bits = 0; bits < 2 * sign_bit; ++bits) {
            const double wanted = reference.value(bits);
            // A signed char brings a high byte along.
            for (const unsigned high : {0U, 0xff00U}) {
                const float wide =
                    gpu_tuned_half_to_float(format, static_cast<std::uint16_t>(high | bits));
                expect(std::isnan(wanted)
                           ? std::isnan(wide)
                           : wide == wanted && std::signbit(wide) == std::signbit(wanted),
                       "{} widens to {}", bits, wide);
            }
        }
        std::vector<float> floats{
            std::numeric_limits<float>::denorm_min(), 464,       465,           480, 65536,
            std::numeric_limits<float>::max(),        HUGE_VALF, std::nanf("1")};
        const std::vector<double>& values = reference.values();
        for (std::size_t i = 1; i < values.size(); ++i) {
            const auto tie = static_cast<float>((values[i - 1] + values[i]) / 2);
            floats.insert(floats.end(),
                          {static_cast<float>(values[i - 1]), std::nextafter(tie, 0.F), tie,
                           std::nextafter(tie, HUGE_VALF)});
        }
        for (const float magnitude : floats) {
            for (const float number : {magnitude, -magnitude}) {
                expect(gpu_tuned_half_from_float(format, number) == reference.nearest(number),
                       "{} rounds wrongly in format {}", number, +format);
            }
        }
    }
}

// The component does not know a datatype derived from the header's, and runs the header's
// functions.
SCENARIO(float8_functions_are_right_for_every_pair) {
    for (const gpu_tuned_half_format format : formats) {
        const Reference reference(format);
        const Half half(format);
        MPI_Datatype pair = MPI_DATATYPE_NULL;
        MPI_Type_contiguous(2, half.datatype, &pair);
        MPI_Type_commit(&pair);
        for (std::size_t op = 0; op < half.ops().size(); ++op) {
            now_testing(fmt::format("op {} on format {}", op, +format));
            check_every_pair(reference, op, device_if_any(), [&](void* in, void* out, int bytes) {
                MPI_Allreduce(in, out, bytes / 2, pair, half.ops()[op], MPI_COMM_WORLD);
            });
        }
        MPI_Type_free(&pair);
    }
}

SCENARIO(float8_kernels_are_right_for_every_pair) {
    for (const gpu_tuned_half_format format : formats) {
        const Reference reference(format);
        const Half half(format);
        for (std::size_t op = 0; op < half.ops().size(); ++op) {
            for (const Memory memory : host_and_device()) {
                now_testing(
                    fmt::format("op {} on format {} in {} memory", op, +format, name_of(memory)));
                check_every_pair(reference, op, memory, [&](void* in, void* out, int bytes) {
                    served_allreduce(in, out, bytes, half.datatype, half.ops()[op]);
                });
            }
        }
    }
}

SCENARIO(float8_reductions_stay_on_the_gpus) {
    constexpr int count = 1 << 21;
    Allocation in(Memory::device, count);
    const Allocation out(Memory::device, count);
    in.write(0, Numbers(count, 0x38));
    for (const gpu_tuned_half_format format : formats) {
        for (const auto create : {gpu_tuned_half_create, create_half_in_c}) {
            const Half half(format, create);
            for (MPI_Op op : half.ops()) {
                gpu::reset_counts();
                served_allreduce(in.data(), out.data(), count, half.datatype, op);
                const std::uint64_t staged = gpu::count("bytes_host_to_device") +
                                             gpu::count("bytes_device_to_host") +
                                             gpu::count("bytes_host_to_host");
                const auto launches = values_of_all_ranks(gpu::count("launches"));
                expect(launches[0] + launches[1] > 0, "no kernel was launched");
                expect(staged == 0, "{} bytes went through host memory", staged);
            }
        }
    }
}

// On 3 ranks, with an algorithm that takes all operands in one step. The first two make a tie,
// and the third breaks it only if no partial sum is rounded.
SCENARIO(float8_sums_of_one_step_round_once) {
    constexpr int count = 1003;
    for (const gpu_tuned_half_format format : formats) {
        const Reference reference(format);
        const Half half(format);
        const double large = format == GPU_TUNED_FLOAT8_E4M3 ? 16 : 8;
        for (const Memory memory : host_and_device()) {
            Allocation in(memory, count);
            const Allocation out(memory, count);
            const std::array operands{large, 1.0, reference.value(1)};
            in.write(0, Numbers(count, reference.nearest(operands.at(world().rank()))));
            served_allreduce(in.data(), out.data(), count, half.datatype, half.sum);
            expect(out.read<std::uint8_t>(0, count) == Numbers(count, reference.nearest(large + 2)),
                   "format {} was rounded twice in {} memory", +format, name_of(memory));
        }
    }
}

}  // namespace
}  // namespace gpu_tuned::test
