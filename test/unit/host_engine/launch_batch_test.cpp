// What a batch asks of a GPU, and in which order.
#include "host_engine/launch_batch.hpp"

#include <array>
#include <stdexcept>
#include <string>

#include "harness.hpp"

namespace gpu_tuned::test {
namespace {

// Writes down what it is asked to do. Its events are always reached.
class Recorder final : public device::Gpu {
public:
    std::string log;
    int drains = 0;

    void copy_all(std::span<const device::Copy> copies, int /*channels*/) override {
        log += "copy " + std::to_string(copies.size()) + ", ";
    }
    device::Event event() override {
        log += "event. ";
        return {};
    }
    void drain() noexcept override { ++drains; }

private:
    [[noreturn]] static void unused() { throw std::logic_error("a batch has no use for this"); }

    device::Event default_stream_event() override { unused(); }
    bool can_reduce(kernels::Reduction) override { unused(); }
    void reduce(kernels::Reduction, std::span<const std::byte* const>, std::span<std::byte* const>,
                std::size_t, int) override {
        unused();
    }
    void pack(const kernels::Layout&, std::span<std::byte>, const std::byte*,
              std::size_t) override {
        unused();
    }
    void unpack(const kernels::Layout&, std::span<const std::byte>, std::byte*,
                std::size_t) override {
        unused();
    }
    device::PooledBuffer acquire_device(std::size_t) override { unused(); }
    device::PooledBuffer acquire_pinned(std::size_t) override { unused(); }
    device::PooledBuffer acquire_pinned_to_keep(std::size_t) override { unused(); }
    device::PooledBuffer pin(std::span<std::byte>) override { unused(); }
    std::optional<device::SharedAllocation> share(const std::byte*, std::size_t) override {
        unused();
    }
    device::PooledBuffer map(const device::SharedAllocation&) override { unused(); }
    std::optional<device::PooledBuffer> map_if_cacheable(const device::SharedAllocation&) override {
        unused();
    }
    device::DevComm& dev_comm(unsigned /*index*/) override { unused(); }
};

std::array<std::byte, 256> memory;

}  // namespace

TEST(batch, copies_share_a_kernel_unless_one_feeds_another) {
    Recorder gpu;
    LaunchBatch batch;
    batch.copy(gpu, {&memory[10], memory.data(), 10});
    batch.copy(gpu, {&memory[30], &memory[20], 10});
    batch.copy(gpu, {&memory[50], &memory[19], 2});
    const LaunchBatch::BatchId batch_id = batch.batch_id();
    ck_assert(!batch.is_done(batch_id));
    batch.end_turn();
    ck_assert(!batch.is_done(batch_id));
    batch.begin_turn();
    ck_assert(batch.is_done(batch_id));
    batch.end_turn();
    ck_assert_str_eq(gpu.log.c_str(), "copy 2, copy 1, event. ");
}

TEST(batch, a_kernel_takes_only_so_many_copies_and_only_of_its_gpu) {
    Recorder gpu;
    Recorder other;
    LaunchBatch batch;
    for (std::size_t i = 1; i <= kernels::max_operands + 1; ++i) {
        batch.copy(gpu, {&memory[i], memory.data(), 1});
    }
    batch.copy(other, {&memory[200], memory.data(), 1});
    batch.end_turn();
    ck_assert_str_eq(gpu.log.c_str(), "copy 64, copy 1, event. ");
    ck_assert_str_eq(other.log.c_str(), "copy 1, event. ");
}

TEST(batch, after_a_failure_it_launches_no_more_and_waits_for_the_rest) {
    Recorder gpu;
    LaunchBatch batch;
    batch.copy(gpu, {&memory[10], memory.data(), 1});
    ck_assert_ptr_eq(&batch.stream_of(gpu), &gpu);
    batch.copy(gpu, {&memory[20], memory.data(), 1});
    const LaunchBatch::BatchId batch_id = batch.batch_id();
    batch.abandon();
    ck_assert(batch.is_done(batch_id));
    ck_assert_str_eq(gpu.log.c_str(), "copy 1, ");
    ck_assert_int_eq(gpu.drains, 1);
}

}  // namespace gpu_tuned::test
