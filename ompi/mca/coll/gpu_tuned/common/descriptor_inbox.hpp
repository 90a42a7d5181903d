// Passes a file descriptor between two processes of one user on a node, over a socket with an
// abstract name. Unlike /proc, that works between user and pid namespaces, and between processes
// that may not inspect each other. It leaves nothing in any file system.
//
// Neither end waits. Whatever fails throws std::runtime_error with the cause.
#pragma once

#include <cstdint>

#include "common/descriptor.hpp"

namespace gpu_tuned {

class DescriptorInbox {
public:
    using Name = std::uint64_t;  // never 0

    DescriptorInbox();

    [[nodiscard]] Name name() const { return name_; }
    // Only once send_descriptor() has returned in the other process.
    [[nodiscard]] Descriptor receive() const;

private:
    Name name_;
    Descriptor listener_;
};

void send_descriptor(int descriptor, DescriptorInbox::Name inbox);

}  // namespace gpu_tuned
