// A host copy of one buffer argument, for a component that cannot use device memory.
#pragma once

#include <memory>
#include <vector>

#include "bridge/reference.hpp"
#include "call/default_stream.hpp"
#include "call/typed_buffer.hpp"
#include "common/host_buffer.hpp"
#include "host_engine/view_copy.hpp"

namespace gpu_tuned {

// The part of a buffer argument that is significant on this rank.
struct Argument {
    struct Block {
        std::ptrdiff_t displacement = 0;  // in bytes
        std::size_t count = 0;
        void* datatype = nullptr;
    };

    const gpu_tuned_services& services;
    gpu_tuned_buffer* buffer = nullptr;
    int blocks = 0;
    bool is_result = false;
    // A reduction's operand is one block, which this describes in place of `buffer`.
    Block operand = {};

    [[nodiscard]] Datatype type_of(void* handle) const { return {services, handle}; }
    [[nodiscard]] bool is_operand() const { return operand.datatype != nullptr; }
    [[nodiscard]] bool has_displacements() const {
        return !is_operand() && gpu_tuned_has_counts(buffer);
    }
    [[nodiscard]] Block block(int index) const;
    // Empty if the buffer holds no data at all.
    [[nodiscard]] Block first_data() const;
};

// Data that only moves is packed, so that the copy is no larger than the data. A reduction's
// operand keeps its gaps, because the op expects them.
class StagedBuffer {
public:
    // Points the argument at the copy, unless it turns out to be all in host memory.
    explicit StagedBuffer(const Argument& argument);

    [[nodiscard]] bool in_use() const { return bytes_ > 0; }
    // When the application makes or starts the call.
    void begin(bool waits_for_default_stream);
    // Copies input to the host, or a result from it. Never waits; true once all is there.
    [[nodiscard]] bool advance();

private:
    void mirror(const Argument& argument);
    void pack_evenly(const Argument& argument);
    void pack_with_displacements(const Argument& argument);
    void* packed_type(const gpu_tuned_services& services, void* datatype);

    bool is_result_;
    LayoutOwners layouts_;
    BufferView original_;
    BufferView copy_;
    std::size_t bytes_ = 0;
    HostBuffer memory_;

    // What the rewritten argument points to.
    std::vector<std::ptrdiff_t> displacements_;
    std::vector<int> int_displacements_;  // the same, for a call that gave ints
    std::vector<void*> datatypes_;
    std::vector<Reference> packed_types_;

    DefaultStreamWait default_stream_;
    LaunchBatch batch_;
    ViewCopy transfer_;
};

}  // namespace gpu_tuned
