// What a running kernel and the rest of the system see of each other's writes.
#include <chrono>

#include "scripts.hpp"

using namespace gpu_tuned::test;
using enum hipsim::Verb;

namespace {

constexpr Word payload_value = 42;

using Steps = std::initializer_list<hipsim::Instruction>;

Script joined(std::initializer_list<Steps> parts) {
    Script script;
    auto* next = script.begin();
    for (const Steps& part : parts) {
        next = std::copy(part.begin(), part.end(), next);
    }
    return script;
}

// Thread 1 stores a payload and thread 0 or 1 raises a flag, with `between` in between. Returns
// whether a kernel on another GPU that acquires the flag then finds the payload.
bool arrives(unsigned grain, Steps between, hipsim::Verb raise, unsigned raiser) {
    Word* payload = device_word(grain);
    Word* flag = device_word(fine);
    Word* stored = device_word(fine);
    Word* seen = pinned_word();
    hipStream_t writer = start(joined({{{store, payload, payload_value, 1},
                                        {store_relaxed, stored, 1, 1},
                                        {await_relaxed, stored, 1, 0}},
                                       between,
                                       {{raise, flag, 1, raiser}, {await_relaxed, flag, 2, 0}}}));
    SUCCEEDS(hipSetDevice(1));
    static_cast<void>(hipDeviceEnablePeerAccess(0, 0));
    start({{{await_acquire, flag, 1}, {copy, payload, address(seen)}, {store_release, flag, 2}}});
    SUCCEEDS(hipSetDevice(0));
    SUCCEEDS(hipStreamSynchronize(writer));
    ck_assert_int_eq(read_word(payload), payload_value);
    return *seen == payload_value;
}

// What a kernel reads after `wait`, of memory that it had read before the host changed it.
Word rereads(unsigned grain, hipsim::Verb wait) {
    Word* payload = device_word(grain);
    Word* flag = pinned_word();
    Word* seen = pinned_word();
    hipStream_t stream =
        start({{{copy, payload, address(seen)}, {wait, flag, 1}, {copy, payload, address(seen)}}});
    ck_assert(!finishes(stream));
    write_word(payload, payload_value);
    *flag = 1;
    ck_assert(finishes(stream));
    return *seen;
}

constexpr hipsim::Instruction all_meet{barrier, nullptr, 0, every};

}  // namespace

TEST(visibility, a_payload_needs_a_release) {
    for (const unsigned grain : {fine, uncached}) {
        ck_assert(arrives(grain, {}, store_release, 1));
        ck_assert(arrives(grain, {{fence, nullptr, 0, 1}}, store_relaxed, 1));
        ck_assert(!arrives(grain, {}, store_relaxed, 1));
    }
}

TEST(visibility, a_release_covers_other_threads_only_after_a_barrier) {
    ck_assert(arrives(fine, {all_meet}, store_release, 0));
    ck_assert(!arrives(fine, {}, store_release, 0));
    ck_assert(!arrives(fine, {all_meet}, store_relaxed, 0));
}

TEST(visibility, draining_serves_for_a_threads_own_uncached_stores) {
    constexpr hipsim::Instruction all_drain{drain, nullptr, 0, every};
    ck_assert(arrives(uncached, {all_drain, all_meet}, store_relaxed, 0));
    ck_assert(!arrives(fine, {all_drain, all_meet}, store_relaxed, 0));
    ck_assert(!arrives(uncached, {all_meet, {drain, nullptr, 0, 0}}, store_relaxed, 0));
}

TEST(visibility, no_fence_in_a_kernel_reveals_coarse_grained_memory) {
    ck_assert(!arrives(coarse, {{fence, nullptr, 0, every}, all_meet}, store_release, 0));
}

TEST(visibility, a_flag_in_coarse_grained_memory_works_in_neither_direction) {
    Word* in = device_word(coarse);
    Word* out = device_word(coarse);
    hipStream_t stream = start({{{store_release, out, 1}, {await_acquire, in, 1}}});
    ck_assert(!finishes(stream));
    ck_assert_int_eq(read_word(out), 0);
    write_word(in, 1);
    ck_assert(!finishes(stream));
}

TEST(visibility, a_reader_needs_an_acquire_unless_memory_is_uncached) {
    ck_assert_uint_eq(rereads(fine, await_acquire), payload_value);
    ck_assert_uint_eq(rereads(fine, await_relaxed), 0);
    ck_assert_uint_eq(rereads(uncached, await_relaxed), payload_value);
    Word* flag = pinned_word();
    hipStream_t stream = start({{{poll_plainly, flag, 1}}});
    ck_assert(!finishes(stream));
    *flag = 1;
    ck_assert(!finishes(stream));
}

TEST(visibility, the_end_of_a_kernel_is_no_release_but_an_event_is) {
    for (const bool with_event : {false, true}) {
        Word* operand = device_word(coarse);
        Word* result = device_word(coarse);
        Word* seen = pinned_word();
        Word* flag = pinned_word();
        write_word(operand, 21);
        hipStream_t stream = new_stream(hipStreamNonBlocking);
        SUCCEEDS(launch(load_kernel(), sum(operand, operand, result, 1), stream));
        if (with_event) {
            hipEvent_t event = nullptr;
            SUCCEEDS(hipEventCreateWithFlags(&event, hipEventReleaseToSystem));
            SUCCEEDS(hipEventRecord(event, stream));
        }
        queue_script(stream, {{{copy, result, address(seen)}, {fence}, {await_acquire, flag, 1}}});
        ck_assert(!finishes(stream));
        ck_assert_uint_eq(*seen, 42);
        ck_assert_int_eq(read_word(result), with_event ? 42 : 0);
        *flag = 1;
        SUCCEEDS(hipStreamSynchronize(stream));
        ck_assert_int_eq(read_word(result), 42);
    }
}

TEST(visibility, a_mapping_is_cached_as_its_exporter_allocated_it) {
    const auto exporter = [](Channel peer) {
        const std::array words{device_word(coarse), device_word(fine), device_word(uncached)};
        for (Word* word : words) {
            peer.send(handle_of(word));
        }
        peer.receive();
        ck_assert(read_word(words[0]) == 0 && read_word(words[1]) == 1 && read_word(words[2]) == 2);
        peer.send();
    };
    with_peer(exporter, [](Channel peer) {
        Word* never = pinned_word();
        Script script;
        for (std::size_t word = 0; word < 3; ++word) {
            void* mapping = nullptr;
            SUCCEEDS(hipIpcOpenMemHandle(&mapping, peer.receive(), 0));
            script.at(2 * word) = {store_relaxed, mapping, 1};
            script.at(2 * word + 1) = {store, mapping, 2};
        }
        script[6] = {drain};
        script[7] = {await_relaxed, never, 1};
        ck_assert(!finishes(start(script)));
        peer.send();
        peer.receive();
    });
}

TEST(visibility, others_get_time_to_miss_a_payload_that_its_flag_has_overtaken) {
    set("HIPSIM_BACKGROUND_MS", "0");
    Word* exported = device_word(fine);
    handle_of(exported);
    Word* flag = pinned_word();
    for (Word* payload : {pinned_word(), exported}) {
        const hipsim::Instruction raise{store_relaxed, flag, 1};
        hipStream_t stream = start({{{store, payload, 1}, raise, raise, raise, raise}});
        const auto began = std::chrono::steady_clock::now();
        SUCCEEDS(hipStreamSynchronize(stream));
        ck_assert(std::chrono::steady_clock::now() - began >= std::chrono::microseconds(4 * 200));
    }
}
