// Running hipsim_script, and memory for it to work on.
#pragma once

#include <atomic>

#include "gpusim/core/script.hpp"
#include "modules.hpp"

namespace gpu_tuned::test {

using hipsim::Script;
using Word = std::uint64_t;

inline constexpr unsigned every = hipsim::Instruction::every;
inline constexpr unsigned coarse = 0;
inline constexpr unsigned fine = 1;
inline constexpr unsigned uncached = 3;

// Zero, and in a line of its own.
inline Word* device_word(unsigned grain) {
    choose_target();
    void* word = nullptr;
    SUCCEEDS(hipExtMallocWithFlags(&word, sizeof(Word), grain));
    SUCCEEDS(hipMemset(word, 0, sizeof(Word)));
    SUCCEEDS(hipStreamSynchronize(nullptr));
    return static_cast<Word*>(word);
}

inline Word* pinned_word() {
    choose_target();
    return reinterpret_cast<Word*>(pinned_ints(2, 0));
}

inline int read_word(const Word* word) { return read_int(reinterpret_cast<const int*>(word)); }

inline void write_word(Word* word, Word value) {
    SUCCEEDS(hipMemcpy(word, &value, sizeof value, hipMemcpyDefault));
}

// For pinned words, which a kernel may be using.
inline Word peek(Word* word) { return std::atomic_ref(*word).load(); }
inline void poke(Word* word, Word value) { std::atomic_ref(*word).store(value); }

inline void queue_script(hipStream_t stream, const Script& script, unsigned blocks = 1) {
    SUCCEEDS(launch(load_kernel(hipsim::script_kernel_name), script, stream, blocks));
}

// On a new stream of the current device.
inline hipStream_t start(const Script& script, unsigned blocks = 1) {
    choose_target();
    hipStream_t stream = new_stream(hipStreamNonBlocking);
    queue_script(stream, script, blocks);
    return stream;
}

// Queries often enough for the stream's work to get as far as it can.
inline bool finishes(hipStream_t stream) {
    for (int queries = 0; queries < 20; ++queries) {
        if (hipStreamQuery(stream) != hipErrorNotReady) {
            return true;
        }
    }
    return false;
}

}  // namespace gpu_tuned::test
