#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "common/descriptor.hpp"

namespace gpu_tuned {

// A sparse file of zeroed memory that the ranks of a node share. It has no name in any file system,
// so it does not depend on the size of /dev/shm, other users cannot open it, and it vanishes with
// its last process. Its size is sealed. Pages take memory only once they are touched or committed.
//
// Whatever fails throws std::runtime_error with the cause.
class ShmFile {
public:
    // Of `most_bytes`, or as many as the file size limit allows. /proc shows the name.
    ShmFile(const std::string& name, std::size_t least_bytes, std::size_t most_bytes);
    // One that another process has made.
    explicit ShmFile(Descriptor file);

    [[nodiscard]] int descriptor() const { return file_.get(); }
    [[nodiscard]] std::size_t size() const { return size_; }

    // Whole pages, for the caller to unmap. Under strict overcommit, touching a page that the
    // system cannot commit raises SIGBUS, so there this commits them too.
    [[nodiscard]] std::byte* map(std::size_t offset, std::size_t bytes) const;

private:
    Descriptor file_;
    std::size_t size_ = 0;
};

// Asks that whole pages of a mapping come from a NUMA node, whichever process touches them first.
// Nothing happens if the system has no such node, or does not allow it.
void prefer_numa_node(std::span<std::byte> pages, int numa_node);

}  // namespace gpu_tuned
