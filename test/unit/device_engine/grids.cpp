#include "grids.hpp"

#include <check.h>
#include <dlfcn.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "primitives.hpp"

namespace gpu_tuned::test {

using kernels::Address;
using kernels::Size;

namespace {

// One that only a fence sends on its way.
struct HeldStore {
    Address address;
    std::vector<std::byte> bytes;
    bool is_word;
    unsigned thread;
    unsigned generation;
};

struct Block {
    unsigned index = 0;
    unsigned arrived = 0;
    unsigned generation = 0;  // counts its barriers
    bool any_so_far = false;
    bool any = false;
    std::vector<HeldStore> held{};
    std::map<Address, std::vector<std::byte>> cached{};  // loads, until an acquire
};

}  // namespace

struct Fiber {
    Grids* grids = nullptr;
    int rank = 0;
    std::shared_ptr<Block> block;
    unsigned thread = 0;
    Kernel kernel = nullptr;
    const void* arguments = nullptr;
    bool freezes = false;
    bool ended = false;
    std::unique_ptr<std::array<std::byte, 128 << 10>> stack =
        std::make_unique_for_overwrite<std::array<std::byte, 128 << 10>>();
    ucontext_t context{};
};

namespace {

Fiber* running = nullptr;
ucontext_t scheduler;

void yield() { swapcontext(&running->context, &scheduler); }

auto& kernels_by_name() {
    static std::map<std::string, Kernel> kernels;
    return kernels;
}

void* pointer_to(Address address, std::size_t alignment) {
    if (address % alignment != 0) {
        ck_abort_msg("%#zx is no multiple of %zu", address, alignment);
    }
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void hold(Address address, const void* from, std::size_t bytes, bool is_word) {
    const auto* first = static_cast<const std::byte*>(from);
    running->block->held.push_back(
        {address, {first, first + bytes}, is_word, running->thread, running->block->generation});
}

// The thread's own stores, and those of its block from before a barrier if it `covers_block`.
void release_stores(bool covers_block) {
    Block& block = *running->block;
    std::erase_if(block.held, [&](const HeldStore& store) {
        if (store.thread != running->thread &&
            (!covers_block || store.generation == block.generation)) {
            return false;
        }
        if (Size word = 0; store.is_word) {
            std::memcpy(&word, store.bytes.data(), sizeof word);
            running->grids->send_word(store.address, word);
        } else {
            std::memcpy(pointer_to(store.address, 1), store.bytes.data(), store.bytes.size());
        }
        return true;
    });
}

void run_fiber() {
    running->kernel(running->arguments);
    release_stores(false);
    running->ended = true;
}

[[gnu::noinline]] void prepare_context(Fiber& fiber) {
    getcontext(&fiber.context);
    fiber.context.uc_stack.ss_sp = fiber.stack->data();
    fiber.context.uc_stack.ss_size = fiber.stack->size();
    fiber.context.uc_link = &scheduler;
    makecontext(&fiber.context, run_fiber, 0);
}

}  // namespace

bool enrol(const char* name, Kernel kernel) noexcept {
    return kernels_by_name().insert_or_assign(name, kernel).second;
}

void load_bytes(Address address, void* to, std::size_t bytes, std::size_t alignment) {
    const auto* from = static_cast<const std::byte*>(pointer_to(address, alignment));
    if (running->grids->is_shared(address)) {
        std::vector<std::byte>& cached = running->block->cached[address];
        cached.insert(cached.end(), from + std::min(cached.size(), bytes), from + bytes);
        from = cached.data();
    }
    std::memcpy(to, from, bytes);
}

void store_bytes(Address address, const void* from, std::size_t bytes, std::size_t alignment) {
    void* to = pointer_to(address, alignment);
    if (running->grids->is_shared(address)) {
        hold(address, from, bytes, false);
    } else {
        std::memcpy(to, from, bytes);
    }
}

Grids::Grids() {
    if (const char* mutants = std::getenv("MUTANT_KERNELS")) {
        ck_assert_msg(dlopen(mutants, RTLD_NOW) != nullptr, "cannot load %s", mutants);
    }
}

Grids::~Grids() = default;

bool Grids::is_shared(Address address) const {
    return std::ranges::any_of(shared_, [&](std::span<Size> memory) {
        return address - reinterpret_cast<Address>(memory.data()) < memory.size_bytes();
    });
}

void Grids::send_word(Address address, Size word) {
    words_under_way_[address].push_back(word);
    their_addresses_.push_back(address);
}

void Grids::deliver_some_words() {
    for (auto count = (their_addresses_.size() + random_() % 8) / 8; count > 0; --count) {
        std::swap(their_addresses_[random_() % their_addresses_.size()], their_addresses_.back());
        const auto words = words_under_way_.find(their_addresses_.back());
        their_addresses_.pop_back();
        *static_cast<Size*>(pointer_to(words->first, sizeof(Size))) = words->second.front();
        words->second.pop_front();
        if (words->second.empty()) {
            words_under_way_.erase(words);
        }
    }
}

void Grids::start(int rank, Launch& launch) {
    launch.threads_left = launch.blocks * threads_per_block;
    for (unsigned index = 0; index < launch.blocks; ++index) {
        const auto block = std::make_shared<Block>(Block{index});
        for (unsigned thread = 0; thread < threads_per_block; ++thread) {
            const auto place = static_cast<std::ptrdiff_t>(random_() % (fibers_.size() + 1));
            prepare_context(
                **fibers_.insert(fibers_.begin() + place,
                                 std::make_unique<Fiber>(Fiber{
                                     this, rank, block, thread, kernels_by_name().at(launch.kernel),
                                     launch.arguments.get(), thread == launch.frozen_thread})));
        }
    }
}

// Early fibers get more turns, so that some threads run far ahead.
bool Grids::advance() {
    for (auto& [rank, stream] : streams_) {
        if (!stream.empty() && stream.front().threads_left == 0) {
            start(rank, stream.front());
        }
    }
    deliver_some_words();
    if (fibers_.empty()) {
        return !their_addresses_.empty();
    }
    const std::size_t index = std::min(random_() % fibers_.size(), random_() % fibers_.size());
    running = fibers_[index].get();
    swapcontext(&scheduler, &running->context);
    if (running->ended) {
        if (auto& stream = streams_[running->rank]; --stream.front().threads_left == 0) {
            stream.pop_front();
        }
        fibers_.erase(fibers_.begin() + static_cast<std::ptrdiff_t>(index));
    }
    return true;
}

}  // namespace gpu_tuned::test

namespace gpu_tuned::kernels {

using test::running;

unsigned block_index() { return running->block->index; }
unsigned thread_in_block() { return running->thread; }
unsigned block_size() { return test::Grids::threads_per_block; }

bool block_any(bool mine) {
    test::Block& block = *running->block;
    block.any_so_far |= mine;
    const unsigned generation = block.generation;
    if (++block.arrived == block_size()) {
        block.arrived = 0;
        block.any = std::exchange(block.any_so_far, false);
        ++block.generation;
    }
    while (block.generation == generation) {
        test::yield();
    }
    return block.any;
}

void store_relaxed(Address word, Size value) {
    while (running->freezes) {
        test::yield();
    }
    if (running->grids->one_in(23)) {
        test::yield();
    }
    if (!running->grids->is_shared(word)) {
        store(word, value);
    } else if (running->grids->words_linger) {
        test::hold(word, &value, sizeof value, true);
    } else {
        running->grids->send_word(word, value);
    }
}

Size load_relaxed(Address word) {
    return *static_cast<const Size*>(test::pointer_to(word, sizeof(Size)));
}

Size load_acquire(Address word) {
    running->block->cached.clear();
    return load_relaxed(word);
}

void store_release(Address word, Size value) {
    test::release_stores(true);
    store_relaxed(word, value);
}

void fence_system() {
    test::release_stores(true);
    running->block->cached.clear();
}

void drain_stores() {
    if (!running->grids->is_cached) {
        test::release_stores(false);
    }
    test::yield();
}

void back_off() { test::yield(); }

}  // namespace gpu_tuned::kernels
