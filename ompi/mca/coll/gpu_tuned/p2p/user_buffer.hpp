#pragma once

#include "bridge/p2p.h"
#include "bridge/process.hpp"
#include "call/default_stream.hpp"
#include "call/layout_owners.hpp"

namespace gpu_tuned::p2p {

// The buffer of an application's send or receive.
class UserBuffer {
public:
    // When the call is made or started.
    void assign(const Process& process, const gpu_tuned_data& data);
    void clear();

    [[nodiscard]] const BufferView& view() const { return view_; }
    [[nodiscard]] std::size_t size() const { return view_.size(); }
    // That of some of its bytes. Null if all are in host memory.
    [[nodiscard]] device::Gpu* gpu() const { return gpu_; }
    // Whether the work that was on the default stream at assign() has ended.
    [[nodiscard]] bool is_ready() { return default_stream_.is_over(); }

private:
    LayoutOwners layouts_;
    BufferView view_;
    device::Gpu* gpu_ = nullptr;
    DefaultStreamWait default_stream_;
};

// The address of one of its bytes on a GPU, or null. One query, unless it is at MPI_BOTTOM.
[[nodiscard]] const std::byte* find_gpu_byte(const Process& process, const gpu_tuned_data& data);

}  // namespace gpu_tuned::p2p
