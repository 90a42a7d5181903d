// IPC handles and mappings, while the program frees, pools and mixes its device memory.

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "support/gpu.hpp"
#include "support/sums.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::size_t sum_bytes = 4 * mebibyte;

using Owned = std::unique_ptr<Allocation>;

// Lower holes in the address space come first, so `misses` plugs them.
template <class Suits>
Owned allocate_where(std::size_t bytes, std::vector<Owned>& misses, Suits suits) {
    for (int attempt = 0; attempt < 32; ++attempt) {
        auto allocation = std::make_unique<Allocation>(Memory::device, bytes);
        if (suits(allocation->data())) {
            return allocation;
        }
        misses.push_back(std::move(allocation));
    }
    fail("the simulator did not give the address that this scenario needs");
}

void check_sum_with_no_failed_mapping(std::byte* input, std::byte* output, std::size_t bytes) {
    expect_fast_path(check_sum(input, output, bytes));
    expect(gpu::count("hipIpcOpenMemHandle") == gpu::count("handles_opened"), "a mapping failed");
}

SCENARIO(an_address_is_reused_after_free) {
    const bool frees = world().rank() == 1;
    std::vector<Owned> misses;
    Owned input = std::make_unique<Allocation>(Memory::device, sum_bytes);
    Owned output = allocate_where(sum_bytes, misses, [&](const std::byte* address) {
        return address > input->data() && address < input->data() + sum_bytes + mebibyte;
    });
    std::byte* const low = input->data();
    std::byte* const high = output->data();
    check_sum_with_no_failed_mapping(low, high, sum_bytes);

    for (int round = 0; round < 4; ++round) {
        if (frees) {
            Owned& victim = round % 2 == 0 ? input : output;
            const std::byte* const old = victim->data();
            victim.reset();
            victim = allocate_where(sum_bytes, misses, [&](auto* found) { return found == old; });
        }
        check_sum_with_no_failed_mapping(low, high, sum_bytes);
        // Whichever buffer peers read or write, it is the new one at some time.
        check_sum_with_no_failed_mapping(high, low, sum_bytes);
    }

    if (frees) {
        input.reset();
        output.reset();
        input = allocate_where(high + sum_bytes - low, misses,
                               [&](const std::byte* address) { return address == low; });
    }
    check_sum_with_no_failed_mapping(high, low, sum_bytes);
    check_sum_with_no_failed_mapping(low, high, sum_bytes);
}

// On GPUs of 256 MiB that never reuse an address. An allocation that fails ends the job.
void allocate_sum_and_free(MPI_Comm comm, std::size_t rounds) {
    constexpr std::size_t documented_limit = 256 * mebibyte / 4;
    std::uint64_t most_stale = 0;
    const std::byte* previous = nullptr;
    for (std::size_t round = 0; round < rounds; ++round) {
        const std::size_t bytes = 8 * mebibyte + 24 * mebibyte * round / (rounds - 1) / 4 * 4;
        {
            const Allocation buffer(Memory::device, bytes);
            expect(buffer.data() > previous, "an address was reused");
            previous = buffer.data();
            expect_fast_path(check_sum(buffer.data(), buffer.data(), bytes, comm));
        }
        most_stale = std::max(most_stale, gpu::count("stale_bytes"));
        expect(most_stale <= documented_limit, "peers hold {} freed bytes", most_stale);
    }
    expect(most_stale > 0, "no mapping outlived its memory, so this shows nothing");
}

void expect_no_stale_memory() {
    expect(gpu::count("stale_bytes") == 0, "peers still hold {} freed bytes",
           gpu::count("stale_bytes"));
}

SCENARIO(mappings_let_go_of_freed_memory) {
    expect(gpu_runtime().allocate(Memory::device, 257 * mebibyte) == nullptr,
           "this needs GPUs of 256 MiB");
    Communicator comm = world().duplicate();
    allocate_sum_and_free(comm.handle(), options().full ? 500 : 25);
    comm.free_handle();
    total_of_all_ranks(0);  // all have freed it
    expect_no_stale_memory();

    allocate_sum_and_free(MPI_COMM_WORLD, 2);
    after_finalize(expect_no_stale_memory);
}

// The component need not notice at once.
void let_a_moment_pass() { std::this_thread::sleep_for(std::chrono::milliseconds(5)); }

// On GPUs of 256 MiB. An allocation that fails ends the job.
SCENARIO(freed_memory_is_back_after_two_collectives) {
    const Communicator other = world().duplicate();
    const std::array calls{Call{Collective::barrier}, Call{Collective::allreduce},
                           Call{Collective::allreduce, 1, Form::nonblocking},
                           Call{Collective::allreduce, 1, Form::persistent}};
    for (const Call& call : calls) {
        TestCase unrelated(other, call);
        for (const std::size_t bytes : {48 * mebibyte, 192 * mebibyte}) {
            {
                const Allocation buffer(Memory::device, bytes);
                expect_fast_path(check_sum(buffer.data(), buffer.data(), sum_bytes));
            }
            expect(gpu::count("stale_bytes") == bytes, "no peer kept it, so this shows nothing");
            let_a_moment_pass();
            for (int time = 0; time < 2; ++time) {
                unrelated.start();
                unrelated.finish();
            }
            // A request leaves the closing to another thread, and does not wait for it.
            for (int time = 0;
                 call.form != Form::blocking && time < 2000 && gpu::count("stale_bytes") > 0;
                 ++time) {
                let_a_moment_pass();
            }
            const Allocation most_of_the_gpu(Memory::device, 230 * mebibyte);
        }
    }
}

// On GPUs of 256 MiB, with no collective between the free and the next allocation.
SCENARIO(peers_keep_at_most_a_quarter_of_a_gpu) {
    constexpr std::size_t bytes = 40 * mebibyte;
    {
        const std::array buffers{Allocation(Memory::device, bytes),
                                 Allocation(Memory::device, bytes),
                                 Allocation(Memory::device, 2 * bytes)};
        for (const bool is_warm : {false, true}) {
            for (const Allocation& buffer : buffers) {
                expect_fast_path(check_sum(buffer.data(), buffer.data(), bytes));
                expect(!is_warm || gpu::count("handles_opened") == 0, "a warm call opened handles");
            }
        }
    }
    expect(gpu::count("stale_bytes") == bytes, "peers hold {} bytes", gpu::count("stale_bytes"));
    total_of_all_ranks(0);  // or a peer could finalize, and close it, before this rank has looked
}

// As JAX and AMReX take three quarters of a GPU. Two ordinary buffers may be large too.
SCENARIO(huge_allocations_are_as_warm_as_others) {
    const auto cost_in = [](std::size_t allocation_bytes, std::size_t allocations) {
        std::vector<Owned> all(allocations);
        std::ranges::generate(
            all, [&] { return std::make_unique<Allocation>(Memory::device, allocation_bytes); });
        std::byte* input = all.front()->data();
        std::byte* output = all.back()->data() + allocation_bytes - sum_bytes;
        check_sum(input, output, sum_bytes);
        const Traffic traffic = check_sum(input, output, sum_bytes);
        expect_fast_path(traffic);
        expect(gpu::count("handles_opened") + gpu::count("hipIpcCloseMemHandle") == 0,
               "a warm call opened or closed a handle");
        return std::pair{traffic, gpu::count("operations")};
    };
    const auto ordinary = cost_in(sum_bytes, 2);
    expect(cost_in(std::size_t{5} << 30, 2) == ordinary, "two large allocations cost more");
    expect(cost_in(std::size_t{48} << 30, 1) == ordinary, "one huge allocation costs more");
}

// Its peers no longer offer it their buffers by then.
SCENARIO(a_receiver_turns_to_host_memory) {
    const Allocation input(Memory::device, sum_bytes);
    const Allocation output(Memory::device, sum_bytes);
    const Allocation on_host(Memory::pinned, 2 * sum_bytes);
    for (const bool turns : {false, false, true, false, true}) {
        if (turns && world().rank() == 1) {
            check_sum(on_host.data(), on_host.data() + sum_bytes, sum_bytes);
        } else if (const Traffic traffic = check_sum(input.data(), output.data(), sum_bytes);
                   !turns) {
            expect_fast_path(traffic);
        }
    }
}

SCENARIO(scratch_stands_in_for_a_buffer_that_cannot_be_opened) {
    check_sum(bytes_of_each_size_class[1]);  // maps the scratch
    gpu::set_failing("hipIpcOpenMemHandle", true);
    expect_fast_path(check_sum(mebibyte));
    expect(gpu::count("hipIpcOpenMemHandle") > 0, "no open was tried");
    gpu::set_failing("hipIpcOpenMemHandle", false);
}

// The freed allocation and the new one share a block of 2 MiB, which CUDA maps whole.
SCENARIO(a_freed_neighbour_is_not_in_the_way) {
    std::vector<Owned> misses;
    const auto is_in_one_block = [](const std::byte* address) {
        return reinterpret_cast<std::uintptr_t>(address) % (2 * mebibyte) < mebibyte / 2;
    };
    check_sum(bytes_of_each_size_class[1]);
    Owned first = allocate_where(mebibyte, misses, is_in_one_block);
    const Allocation second(Memory::device, mebibyte);
    check_sum(first->data(), first->data(), mebibyte);
    first.reset();
    const Traffic traffic = check_sum(second.data(), second.data(), mebibyte);
    expect_fast_path(traffic);
    expect(traffic == check_sum(mebibyte), "it was not read in place");
}

SCENARIO(buffers_lie_in_one_pooled_allocation) {
    constexpr std::size_t pool_bytes = 64 * mebibyte;
    constexpr std::byte untouched{0x5a};
    for (const std::size_t bytes : bytes_of_each_size_class) {
        check_sum(bytes);  // the component's own scratch is mapped from here on
    }
    Allocation pool(Memory::device, pool_bytes);
    pool.write(0, Bytes(pool_bytes, untouched));

    std::uint64_t opened = 0;
    std::size_t next = mebibyte * world().rank();
    const auto carve = [&](std::size_t bytes) {
        // Not even the alignment is the same on all ranks.
        next += 512 + sizeof(float) * world().rank();
        return std::exchange(next, next + bytes);
    };
    for (int round = 0; round < 3; ++round) {
        for (const std::size_t bytes : bytes_of_each_size_class) {
            const std::array views{carve(bytes), carve(bytes)};
            const std::size_t input = views[world().rank() % 2];
            const std::size_t output = views[1 - world().rank() % 2];
            const Traffic traffic = check_sum(pool.data() + input, pool.data() + output, bytes);
            opened += gpu::count("handles_opened");
            if (bytes == sum_bytes) {
                expect_fast_path(traffic);
            }
            pool.write(input, Bytes(bytes, untouched));
            pool.write(output, Bytes(bytes, untouched));
        }
    }
    expect(opened + 1 == static_cast<std::uint64_t>(world().size()),
           "it opened {} handles, not one for each peer", opened);
    const std::ptrdiff_t changed =
        first_difference(Bytes(pool_bytes, untouched), pool.read<std::byte>(0, pool_bytes));
    expect(changed < 0, "byte {} of the pool was overwritten", changed);
}

SCENARIO(one_rank_cannot_export_its_buffers) {
    const Traffic fast = check_sum(sum_bytes);
    expect_fast_path(fast);
    const bool exports_pools = !gpu::is_cuda() && gpu_runtime().version() < "HIP 7";
    for (const Memory memory : {Memory::managed, Memory::pool}) {
        const Traffic traffic = check_sum(sum_bytes, world().rank() == 1 ? memory : Memory::device);
        expect((traffic == fast) == (memory == Memory::pool && exports_pools),
               "{} memory took the wrong path", name_of(memory));
        expect(check_sum(sum_bytes) == fast, "the fast path was lost to {} memory",
               name_of(memory));
    }
}

SCENARIO(no_rank_can_export_for_a_while) {
    for (int round = 0; round < 2; ++round) {
        gpu::set_failing("hipIpcGetMemHandle", true);
        const Traffic staged = check_sum(sum_bytes);
        expect(gpu::count("hipIpcGetMemHandle") > 0, "no export was tried");
        // Later, scratch memory that was exported in between may stand in.
        expect(round > 0 || staged.between_gpus == 0, "GPUs shared memory without a handle");
        gpu::set_failing("hipIpcGetMemHandle", false);
        const Traffic fast = check_sum(sum_bytes);
        expect_fast_path(fast);
        expect(fast != staged, "the call stayed on the staged path");
    }
}

}  // namespace
}  // namespace gpu_tuned::test
