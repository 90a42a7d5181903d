#pragma once

#include <functional>

#include "mpi_job/gpu_runtime.hpp"

namespace gpu_tuned::job {

// As many as rccl-tests and nccl-tests time by default.
inline constexpr int calls_in_a_timed_graph = 20;

// A HIP or CUDA graph. The calling thread must have selected the stream's GPU.
class Graph {
public:
    // Captures what `enqueue` puts on the stream.
    explicit Graph(const std::function<void()>& enqueue, void* stream = gpu_runtime().stream());
    // What it puts on the runtime's stream, so many times over.
    Graph(int times, const std::function<void()>& enqueue);
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph();

    void launch() const;

private:
    void* stream_;
    void* executable_ = nullptr;
};

}  // namespace gpu_tuned::job
