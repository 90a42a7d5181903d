// What a process holds of each thing that a leak would use up.
#pragma once

#include <cstddef>
#include <vector>

namespace gpu_tuned::test {

std::size_t open_descriptors();

std::size_t heap_bytes();
// Of gpu_tuned's shared memory: the address space in this process, and the memory on the node.
std::size_t mapped_shared_bytes();
std::size_t node_arena_bytes();
int arena_descriptor();  // or -1

// Heap, resident memory, descriptors, mappings and the objects of the GPU runtime, as of now.
class Footprint {
public:
    Footprint();

    // Fails if any of them has since grown by more than timing can explain.
    void expect_no_growth() const;

private:
    std::vector<std::size_t> amounts_;
};

}  // namespace gpu_tuned::test
