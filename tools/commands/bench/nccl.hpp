// NCCL or RCCL, bound at run time. The two have the same interface.
#pragma once

#include <memory>
#include <string>

#include "measure/implementation.hpp"
#include "mpi_job/shared_library.hpp"

namespace gpu_tuned::bench {

// A communicator of all ranks, on the GPUs that they have selected.
class Nccl {
public:
    // Collective. `wanted` is a library, or empty for the one that goes with the GPU runtime.
    explicit Nccl(const std::string& wanted);
    Nccl(const Nccl&) = delete;
    Nccl& operator=(const Nccl&) = delete;
    ~Nccl();

    // Why it cannot be used, the same on all ranks; or "".
    [[nodiscard]] const std::string& failure() const { return failure_; }
    [[nodiscard]] std::string path() const { return library_.path(); }

    // Null if the library has no such call.
    [[nodiscard]] std::unique_ptr<measure::Implementation> implementation(
        const measure::Workload& workload, bool in_graph) const;

private:
    std::string load(const std::string& wanted);
    std::string init_comm();

    job::SharedLibrary library_;
    void* comm_ = nullptr;
    std::string failure_;
};

}  // namespace gpu_tuned::bench
