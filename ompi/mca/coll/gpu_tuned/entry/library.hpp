#pragma once

#include "context/request.hpp"
#include "entry/context_cache.hpp"
#include "p2p/lazy_engine.hpp"
#include "profile/collector.hpp"
#include "stream/stream_comm.hpp"

namespace gpu_tuned {

// All that one rank keeps outside its communicators.
struct Library {
    Library() noexcept = default;

    Process process;
    ContextResources resources{process};
    ProgressQueue requests{process};
    profile::Collector collector{process, resources.profiler};
    ContextCache freed_contexts;
    StreamComms streams;
    p2p::LazyEngine p2p{process};
};

// Only the C entry points know it, and hand down the parts that are needed.
extern Library library;

}  // namespace gpu_tuned
