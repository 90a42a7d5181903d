// GPU memory must not be freed while a peer maps it. MPI_Finalize has a barrier that ensures this,
// but a session ends without one, so there the ranks tell each other through their regions.
#pragma once

#include <memory>
#include <optional>

#include "node/node_group.hpp"

namespace gpu_tuned {

// A context's use of its region, if it has one. It must outlive the context's links.
class RegionRef {
public:
    // `group` may be null. `rank` is this one, in the communicator.
    RegionRef(std::shared_ptr<NodeGroup> group, std::size_t index, int rank);
    RegionRef(const RegionRef&) = delete;
    RegionRef& operator=(const RegionRef&) = delete;
    ~RegionRef();

    [[nodiscard]] const NodeRegion* region() const { return region_ ? &*region_ : nullptr; }

private:
    std::shared_ptr<NodeGroup> group_;
    std::optional<NodeRegion> region_;
    std::atomic<bool>* is_attached_ = nullptr;
};

// Whether MPI_Finalize will be what closes the component.
void expect_final_barrier(bool expected);

// Until no peer maps this rank's GPU memory any more, or for some seconds at most.
void await_peers_detached();

}  // namespace gpu_tuned
