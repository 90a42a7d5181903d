// A vendor's runtime as an application uses it. It shares no code with the component's binding, so
// that a fault in one cannot hide itself in the other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "mpi_job/shared_library.hpp"

namespace gpu_tuned::job {

// `pool` is device memory from the stream-ordered allocator.
enum class Memory : std::uint8_t { host, device, pinned, managed, pool };

// A call that must work ends the job if it does not.
class GpuRuntime {
public:
    GpuRuntime(const GpuRuntime&) = delete;
    GpuRuntime& operator=(const GpuRuntime&) = delete;
    virtual ~GpuRuntime() = default;

    [[nodiscard]] const SharedLibrary& library() const { return library_; }
    [[nodiscard]] bool is_cuda() const { return library_.has("cuInit"); }

    [[nodiscard]] virtual std::string version() const = 0;  // "HIP 6.3"
    [[nodiscard]] std::string describe() const {
        return fmt::format("{} from {}", version(), library_.path());
    }
    // 0 if the runtime cannot start.
    [[nodiscard]] virtual int gpu_count() const = 0;
    // Its product name, and its architecture if that is known.
    [[nodiscard]] virtual std::string model(int gpu) const = 0;
    [[nodiscard]] virtual std::string pci_bus_id(int gpu) const = 0;

    // Makes `gpu` current on this thread. Nothing is created on any GPU before.
    virtual void select(int gpu) = 0;
    // This thread's, or -1 for none.
    [[nodiscard]] virtual int current() const = 0;
    // Destroys all that the process has on the selected GPU.
    virtual void reset() = 0;

    // Null if there is no room, or no such memory. `memory` is not `host`.
    virtual void* allocate(Memory memory, std::size_t bytes) = 0;
    virtual void free(Memory memory, void* base) = 0;
    // Complete on return. It waits for no other stream, so that it cannot hide unfinished work.
    void copy(void* to, const void* from, std::size_t bytes) {
        queue_copy(to, from, bytes, stream());
        finish();
    }

    // The stream of those copies, for other libraries' work, and a wait for all that is on it.
    [[nodiscard]] virtual void* stream() const = 0;
    void finish() { synchronise(stream()); }

    // On any stream of the selected GPU.
    static constexpr void* default_stream = nullptr;
    virtual void queue_copy(void* to, const void* from, std::size_t bytes, void* stream) = 0;
    virtual void synchronise(void* stream) = 0;

protected:
    explicit GpuRuntime(SharedLibrary library) : library_(library) {}

private:
    SharedLibrary library_;
};

std::unique_ptr<GpuRuntime> bind_hip(SharedLibrary library);
std::unique_ptr<GpuRuntime> bind_cuda(SharedLibrary library);

// `wanted` is "hip", "cuda", the name or path of either's library, or empty for the first that has
// a GPU. Returns why there is none, or "".
std::string load_gpu_runtime(const std::string& wanted);

// The one that was loaded.
GpuRuntime& gpu_runtime();

}  // namespace gpu_tuned::job
