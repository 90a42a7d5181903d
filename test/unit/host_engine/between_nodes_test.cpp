// Device buffers on their way over the network: where the pieces lie, and what overlaps.
#include <deque>
#include <functional>
#include <memory>
#include <random>

#include "algorithms/registry.hpp"
#include "device/simulated.hpp"
#include "host_engine/executor.hpp"
#include "schedule/builder.hpp"
#include "topology/topology.hpp"
#include "transport/fake_network.hpp"

namespace gpu_tuned::test {
namespace {

constexpr std::size_t fragment = 64 * kib;
constexpr std::size_t window = 4 * fragment;
constexpr std::size_t long_message = 10 * fragment + 12;

using Words = std::vector<std::uint32_t>;

// On a stream that waits for no other, as a GPU-aware network does.
void copy_any_memory(void* to, const void* from, std::size_t bytes) {
    constexpr unsigned non_blocking = 1;
    constexpr int any_direction = 4;
    void* stream = nullptr;
    ck_assert_int_eq(hip("hipStreamCreateWithFlags", &stream, non_blocking), 0);
    ck_assert_int_eq(hip("hipMemcpyAsync", to, from, bytes, any_direction, stream), 0);
    ck_assert_int_eq(hip("hipStreamSynchronize", stream), 0);
    ck_assert_int_eq(hip("hipStreamDestroy", stream), 0);
}

bool is_pinned(const std::byte* memory) {
    void* address = nullptr;
    const int error = hip("hipHostGetDevicePointer", &address, memory, 0U);
    hip("hipGetLastError");
    return error == 0 && device::owner_of(memory) == nullptr;
}

bool is_on_gpu(const std::byte* memory) { return device::owner_of(memory) != nullptr; }

// Writes down where the messages lie, and lets the test hold their completion back.
class WatchedNetwork final : public Network {
public:
    WatchedNetwork(Wires& wires, int rank) : network_(wires, rank) {}

    [[nodiscard]] bool reaches_gpus() const override { return is_gpu_aware; }
    Request send(std::span<const std::byte> bytes, int peer, int tag) override {
        return note(bytes.data(), [&] { return network_.send(bytes, peer, tag); });
    }
    Request receive(std::span<std::byte> room, int peer, int tag) override {
        return note(room.data(), [&] { return network_.receive(room, peer, tag); });
    }
    bool probe(int peer, int tag) override { return network_.probe(peer, tag); }
    std::size_t test(Request request, int peer) override {
        const auto length = completed < most_completed ? network_.test(request, peer) : pending;
        completed += length != pending ? 1 : 0;
        return length;
    }
    void cancel(Request receive) noexcept override { network_.cancel(receive); }
    void abandon(Request /*request*/) noexcept override { ++abandoned; }
    bool withdraw(Request /*request*/) noexcept override {
        const bool ends = completed < most_completed;
        completed += ends ? 1 : 0;
        return ends;
    }

    [[nodiscard]] std::size_t under_way() const { return messages.size() - completed; }

    bool is_gpu_aware = false;
    std::vector<const std::byte*> messages;
    std::size_t completed = 0;
    std::size_t most_completed = SIZE_MAX;
    std::size_t abandoned = 0;
    std::size_t own_allocations = 0;

private:
    template <class Start>
    Request note(const std::byte* memory, Start start) {
        ck_assert(is_gpu_aware || !is_on_gpu(memory));
        const std::size_t before = heap_allocations();
        messages.push_back(memory);
        const Request request = start();
        own_allocations += heap_allocations() - before;
        return request;
    }

    FakeNetwork network_;
};

class Buffer {
public:
    Buffer(const Words& contents, bool on_gpu)
        : host_(contents),
          bytes_(std::span(contents).size_bytes()),
          data_(on_gpu ? device_copy_of(std::as_bytes(std::span(contents)))
                       : reinterpret_cast<std::byte*>(host_.data())) {}
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() {
        if (is_on_gpu(data_)) {
            release(data_);
        }
    }

    [[nodiscard]] const std::byte* data() const { return data_; }
    [[nodiscard]] BufferView view() const {
        BufferView whole;
        whole.append({data_, device::owner_of(data_)}, bytes_);
        return whole;
    }
    [[nodiscard]] Words read() const {
        Words words(host_.size());
        copy_any_memory(words.data(), data_, bytes_);
        return words;
    }

private:
    Words host_;
    std::size_t bytes_;
    std::byte* data_;
};

struct Rank {
    Rank(int rank, int ranks, Wires& wires) : network(wires, rank), links(rank, ranks, network) {}

    void fill(const Words& words, bool input_on_gpu, bool output_on_gpu, bool in_place) {
        input = std::make_unique<Buffer>(words, input_on_gpu);
        output = std::make_unique<Buffer>(in_place ? words : Words(words.size()), output_on_gpu);
        operands = {input->view(), output->view(), Reducer({kernels::Op::sum, kernels::Type::u32})};
    }
    // As a small call: what peers of the node may map makes no difference to the network.
    void start() {
        executor.start(schedule, Protocol::simple, operands, links, {.exports_operands = false});
    }
    void take_turns(int turns) {
        while (turns-- > 0 && !executor.finished()) {
            executor.advance();
        }
    }

    WatchedNetwork network;
    Links links;
    std::unique_ptr<Buffer> input;
    std::unique_ptr<Buffer> output;
    Operands operands;
    Schedule schedule;
    Executor executor;
};

// One rank on each node.
struct Nodes {
    explicit Nodes(int count) {
        gpu_number(0);
        for (int rank = 0; rank < count; ++rank) {
            ranks.emplace_back(rank, count, wires);
        }
    }

    void make_gpu_aware(Rank& rank) {
        rank.network.is_gpu_aware = true;
        wires.copy = copy_any_memory;
    }

    // Returns new input, which it adds to the sum.
    Words contribute() {
        Words words(sum.size());
        for (std::size_t i = 0; i < sum.size(); ++i) {
            sum[i] += words[i] = random();
        }
        return words;
    }

    void finish() {
        const auto has_finished = [](const Rank& rank) { return rank.executor.finished(); };
        for (int turns = 0; !std::ranges::all_of(ranks, has_finished); ++turns) {
            ranks[std::min(random() % ranks.size(), random() % ranks.size())].take_turns(1);
            if (turns > 1'000'000) {
                ck_abort_msg("deadlock");
            }
        }
        ck_assert(wires.quiet());
    }

    Wires wires;
    std::deque<Rank> ranks;
    std::mt19937 random{11};  // NOLINT(bugprone-random-generator-seed)
    Words sum;
};

// Device data that goes from the first rank to the last. The others keep what they pass on.
struct Chain : Nodes {
    Chain(int count, bool reduces) : Nodes(count) {
        sum.resize(long_message / sizeof(std::uint32_t));
        for (int index = 0; index < count; ++index) {
            Rank& rank = ranks[index];
            const bool contributes = index == 0 || reduces;
            rank.fill(contributes ? contribute() : Words(sum.size()), true, true, false);
            Builder builder(rank.schedule);
            builder.stream_in_segments(fragment);
            builder.step(long_message);
            if (index > 0) {
                builder.from(Endpoint::rank(index - 1));
            }
            if (contributes) {
                builder.from(Endpoint::input());
            }
            if (index > 0) {
                builder.to(Endpoint::output());
            }
            if (index + 1 < count) {
                builder.to(Endpoint::rank(index + 1));
            }
            builder.finish();
        }
    }

    void start() {
        reset_counts();
        std::ranges::for_each(ranks, &Rank::start);
    }
    void run() {
        start();
        finish();
    }
    void check() const { ck_assert(ranks.back().output->read() == sum); }
    template <class Test>
    [[nodiscard]] bool all_messages(Test test) const {
        return std::ranges::all_of(ranks, [&](const Rank& rank) {
            return std::ranges::all_of(rank.network.messages, test);
        });
    }
};

}  // namespace

SIMULATED_TEST(between_nodes, each_byte_crosses_once_between_gpu_and_the_networks_pinned_memory) {
    for (const bool reduces : {false, true}) {
        Chain chain(3, reduces);
        chain.run();
        ck_assert(chain.all_messages(is_pinned));
        ck_assert_uint_eq(count("bytes_device_to_host"), 2 * long_message);
        ck_assert_uint_eq(count("bytes_host_to_device"), 2 * long_message);
        ck_assert_uint_eq(count("bytes_host_to_host"), 0);
        ck_assert_uint_eq(count("live_pinned_bytes"), 4 * window);  // so there is no other stage
        chain.check();
    }
}

SIMULATED_TEST(between_nodes, the_gpu_copies_later_pieces_while_the_first_is_sent) {
    Chain chain(2, false);
    chain.start();
    Rank& sender = chain.ranks.front();
    while (sender.network.messages.empty()) {
        sender.take_turns(1);
    }
    ck_assert_uint_eq(count("operations"), 2);  // the GPU did not have to wait for its next piece
    sender.network.most_completed = 0;
    sender.take_turns(100);
    ck_assert_uint_eq(sender.network.under_way(), 4);
    ck_assert_uint_eq(count("bytes_device_to_host"), window);
    sender.network.most_completed = SIZE_MAX;
    chain.finish();
    chain.check();
}

SIMULATED_TEST(between_nodes, the_gpu_reduces_a_piece_while_later_ones_are_received) {
    Chain chain(2, true);
    chain.start();
    chain.ranks.front().take_turns(100);
    Rank& receiver = chain.ranks.back();
    reset_counts();
    receiver.network.most_completed = 1;
    while (count("launches") == 0) {
        receiver.take_turns(1);
    }
    ck_assert_uint_eq(count("bytes_host_to_device"), 0);  // the kernel has yet to run
    ck_assert_uint_eq(receiver.network.under_way(), 3);

    receiver.network.most_completed = 2;
    receiver.take_turns(1);
    ck_assert_uint_eq(count("launches"), 2);
    ck_assert_uint_eq(count("bytes_host_to_device"), 0);
    receiver.network.most_completed = SIZE_MAX;
    chain.finish();
    chain.check();
}

SIMULATED_TEST(between_nodes, links_that_find_the_pool_full_use_pageable_memory) {
    device::set_limits({.pinned_pool_bytes = 2 * window});
    Chain chain(3, true);
    chain.run();
    chain.check();
    ck_assert(!chain.all_messages(is_pinned));
    ck_assert(!chain.all_messages(std::not_fn(is_pinned)));
    ck_assert_uint_le(count("live_pinned_bytes"), 2 * window);
}

SIMULATED_TEST(between_nodes, a_failure_to_pin_a_window_earns_one_notice) {
    const Notices notices;
    Chain chain(2, true);
    chain.start();
    for (Rank& rank : chain.ranks) {  // A first turn asks for the window before any other memory.
        fail_next("hipHostMalloc", 1);
        rank.take_turns(1);
    }
    chain.finish();
    chain.check();
    ck_assert(chain.all_messages(std::not_fn(is_pinned)));
    notices.expect_one_with("cannot pin memory for the network");
}

SIMULATED_TEST(between_nodes, a_warm_call_allocates_nothing) {
    Chain chain(3, true);
    const auto allocations = [&] {
        std::size_t total = heap_allocations();
        for (const Rank& rank : chain.ranks) {
            total -= rank.network.own_allocations;
        }
        return total;
    };
    for (int call = 0; call < 3; ++call) {
        chain.run();
    }
    const std::size_t before = allocations();
    chain.run();
    ck_assert_uint_eq(allocations(), before);
    ck_assert_uint_eq(count("allocations"), 0);
}

SIMULATED_TEST(between_nodes, a_receiver_takes_its_window_before_the_header_comes) {
    Chain chain(2, false);
    chain.start();
    chain.ranks.back().take_turns(3);
    ck_assert_uint_eq(count("live_pinned_bytes"), window);
    chain.finish();
    ck_assert_uint_eq(count("live_pinned_bytes"), 2 * window);
    chain.check();
}

SIMULATED_TEST(between_nodes, a_gpu_aware_network_gets_the_buffers_themselves) {
    Chain chain(3, false);
    for (Rank& rank : chain.ranks) {
        chain.make_gpu_aware(rank);
    }
    chain.run();
    ck_assert_uint_eq(count("allocations"), 0);
    ck_assert_uint_eq(count("bytes_within_device"), 2 * long_message);  // the network's own copies
    for (const Rank& rank : chain.ranks) {
        const Buffer& buffer = &rank == &chain.ranks.front() ? *rank.input : *rank.output;
        for (const std::byte* message : rank.network.messages) {
            ck_assert(message >= buffer.data() && message < buffer.data() + long_message);
        }
    }
    chain.check();
}

SIMULATED_TEST(between_nodes, with_a_gpu_aware_network_reduces_stay_on_the_gpu) {
    Chain chain(3, true);
    for (Rank& rank : chain.ranks) {
        chain.make_gpu_aware(rank);
    }
    chain.run();
    ck_assert(chain.all_messages(is_on_gpu));
    ck_assert_uint_eq(count("bytes_device_to_host") + count("bytes_host_to_device"), 0);
    chain.check();
}

SIMULATED_TEST(between_nodes, a_gpu_aware_network_gets_pinned_memory_when_the_gpu_has_no_more) {
    device::set_limits({.device_pool_bytes = 0});
    Chain chain(2, true);
    chain.make_gpu_aware(chain.ranks.back());
    chain.run();
    ck_assert(chain.all_messages(is_pinned));
    chain.check();
}

SIMULATED_TEST(between_nodes, a_window_goes_back_to_the_pool_once_its_transfers_are_withdrawn) {
    {
        Chain revoked(2, true);
        revoked.start();
        Rank& receiver = revoked.ranks.back();
        receiver.take_turns(1);
        receiver.network.most_completed = 3;
        ck_assert(!receiver.links.withdraw_transfers());
        ck_assert_uint_eq(receiver.network.under_way(), 1);
        receiver.network.most_completed = SIZE_MAX;
        ck_assert(receiver.links.withdraw_transfers());
        ck_assert_uint_eq(receiver.network.under_way(), 0);
        ck_assert(!receiver.links.abandon_transfers());
    }
    Chain next(2, true);
    next.run();
    next.check();
    ck_assert_uint_eq(count("live_pinned_bytes"), 2 * window);
}

SIMULATED_TEST(between_nodes, memory_of_abandoned_transfers_is_not_used_again) {
    for (const bool gpu_aware : {false, true}) {  // a window, or else the scratch itself
        std::vector<const std::byte*> first_receives;
        for (int call = 0; call < 2; ++call) {
            Chain chain(2, false);
            Rank& rank = chain.ranks.back();
            rank.network.is_gpu_aware = gpu_aware;
            Builder builder(rank.schedule);
            builder.stream_in_segments(fragment);
            const Endpoint scratch = builder.scratch(long_message);
            builder.step(long_message).from(Endpoint::rank(0)).to(scratch);
            builder.finish();
            rank.start();
            rank.take_turns(1);
            first_receives.push_back(rank.network.messages.at(0));
            ck_assert(is_on_gpu(first_receives.back()) == gpu_aware);

            ck_assert(rank.links.abandon_transfers());
            rank.executor.abandon_scratch();
            ck_assert_uint_eq(rank.network.abandoned, 4);
        }
        ck_assert_ptr_ne(first_receives[0], first_receives[1]);
    }
}

SIMULATED_TEST(between_nodes, a_host_operand_arrives_in_the_result_unless_that_is_an_operand_too) {
    for (const bool in_place : {false, true}) {
        Chain chain(2, true);
        chain.sum.assign(chain.sum.size(), 0);
        Rank& last = chain.ranks.back();
        chain.ranks.front().fill(chain.contribute(), false, false, false);
        last.fill(chain.contribute(), false, false, in_place);
        if (in_place) {
            last.operands.input = last.output->view();
        }
        chain.run();
        chain.check();
        const auto is_in_result = [&](const std::byte* room) {
            return room >= last.output->data() && room < last.output->data() + long_message;
        };
        ck_assert(std::ranges::any_of(last.network.messages, is_in_result) != in_place);
    }
}

TEST(between_nodes, any_mix_of_memory_and_settings_gives_the_sum) {
    load_simulator(simulator_path(6));
    for (const std::size_t pinned_limit : {64 * mib, 128 * kib, std::size_t{1}}) {
        device::set_limits({.pinned_pool_bytes = pinned_limit});
        Nodes nodes(4);
        nodes.make_gpu_aware(nodes.ranks[1]);
        nodes.make_gpu_aware(nodes.ranks[2]);
        const auto chance = [&] { return nodes.random() % 3 != 0; };
        for (const Algorithm& algorithm : algorithms_of(Collective::allreduce)) {
            Shape shape;
            shape.ranks = 4;
            shape.in_place = chance();
            shape.element_bytes = sizeof(std::uint32_t);
            nodes.sum.assign(nodes.random() % 9000 + 1, 0);
            shape.bytes = nodes.sum.size() * shape.element_bytes;
            for (int index = 0; index < shape.ranks; ++index) {
                Rank& rank = nodes.ranks[index];
                rank.fill(nodes.contribute(), chance(), chance(), shape.in_place);
                Topology topology(index, {0, 1, 2, 3});
                build_schedule(algorithm, {topology, shape, index, {.segment_bytes = 1000}},
                               rank.schedule);
                rank.start();
            }
            nodes.finish();
            for (const Rank& rank : nodes.ranks) {
                ck_assert_msg(rank.output->read() == nodes.sum, "%s is wrong",
                              std::string(algorithm.name).c_str());
            }
        }
    }
}

}  // namespace gpu_tuned::test
