#include "fallback/staged_buffer.hpp"

#include <cstdlib>
#include <new>
#include <stdexcept>
#include <utility>

namespace gpu_tuned {

Argument::Block Argument::block(int index) const {
    if (is_operand()) {
        return operand;
    }
    const auto count = static_cast<std::size_t>(gpu_tuned_count_of(buffer, index));
    if (count == 0) {
        return {};
    }
    const std::ptrdiff_t displacement = gpu_tuned_displacement_of(buffer, index);
    if (buffer->datatypes != nullptr) {
        return {displacement, count, buffer->datatypes[index]};
    }
    return {displacement * type_of(buffer->datatype)->extent, count, buffer->datatype};
}

Argument::Block Argument::first_data() const {
    for (int index = 0; index < blocks; ++index) {
        if (const Block found = block(index);
            found.count > 0 && type_of(found.datatype)->size > 0) {
            return found;
        }
    }
    return {};
}

StagedBuffer::StagedBuffer(const Argument& argument) : is_result_(argument.is_result) {
    ViewBuilder view(original_, layouts_, argument.buffer->address, true);
    for (int index = 0; index < argument.blocks; ++index) {
        if (const Argument::Block block = argument.block(index); block.count > 0) {
            bytes_ += view.add(block.displacement, block.count, argument.type_of(block.datatype));
        }
    }
    if (!original_.has_gpu_memory()) {
        bytes_ = 0;
    } else if (argument.is_operand()) {
        mirror(argument);
    } else if (argument.has_displacements()) {
        pack_with_displacements(argument);
    } else {
        pack_evenly(argument);
    }
}

void StagedBuffer::mirror(const Argument& argument) {
    constexpr std::ptrdiff_t alignment = 64;  // of a HostBuffer
    constexpr std::ptrdiff_t most_padding = std::ptrdiff_t{1} << 20;
    const Datatype type(argument.services, argument.operand.datatype);
    const std::size_t count = argument.operand.count;
    const std::ptrdiff_t to_last = static_cast<std::ptrdiff_t>(count - 1) * type->extent;
    // An op that assigns whole structs touches their padding too.
    const std::ptrdiff_t margin = std::min(std::abs(type->extent), most_padding);
    const std::ptrdiff_t lowest =
        (type->true_lower_bound + std::min<std::ptrdiff_t>(to_last, 0) - margin) & -alignment;
    const std::ptrdiff_t end =
        type->true_lower_bound + type->true_extent + std::max<std::ptrdiff_t>(to_last, 0) + margin;

    memory_ = HostBuffer(static_cast<std::size_t>(end - lowest));
    // By integer arithmetic, since with absolute addresses the base lies far from the memory.
    const std::intptr_t base = reinterpret_cast<std::intptr_t>(memory_.data()) - lowest;
    argument.buffer->address = reinterpret_cast<void*>(base);  // NOLINT(performance-no-int-to-ptr)
    ViewBuilder(copy_, layouts_, argument.buffer->address, false).add(0, count, type);
}

void StagedBuffer::pack_evenly(const Argument& argument) {
    gpu_tuned_buffer& buffer = *argument.buffer;
    memory_ = HostBuffer(bytes_);
    copy_.append({memory_.data()}, bytes_);
    buffer.address = memory_.data();
    buffer.datatype = packed_type(argument.services, buffer.datatype);
}

void StagedBuffer::pack_with_displacements(const Argument& argument) {
    gpu_tuned_buffer& buffer = *argument.buffer;
    const bool typed = buffer.datatypes != nullptr;
    std::ptrdiff_t next = 0;
    for (int index = 0; index < argument.blocks; ++index) {
        const Argument::Block block = argument.block(index);
        if (block.count > 0 && !buffer.displacements.is_wide && !std::in_range<int>(next)) {
            throw std::length_error(
                "a device buffer's blocks, once packed, lie too far apart for an int");
        }
        displacements_.push_back(block.count > 0 ? next : 0);
        const std::size_t unit =
            typed && block.count > 0 ? argument.type_of(block.datatype)->size : 1;
        next += static_cast<std::ptrdiff_t>(block.count * unit);
        if (typed) {
            datatypes_.push_back(block.count > 0 ? packed_type(argument.services, block.datatype)
                                                 : buffer.datatypes[index]);
        }
    }

    if (buffer.displacements.is_wide) {
        buffer.displacements.entries = displacements_.data();
    } else {
        int_displacements_.assign(displacements_.begin(), displacements_.end());
        buffer.displacements.entries = int_displacements_.data();
    }
    if (typed) {
        buffer.datatypes = datatypes_.data();
    } else {
        buffer.datatype = packed_type(argument.services, buffer.datatype);
    }
    memory_ = HostBuffer(bytes_);
    copy_.append({memory_.data()}, bytes_);
    buffer.address = memory_.data();
}

// It has the same size, so that counts stay as they are: coll/inter passes them between ranks.
void* StagedBuffer::packed_type(const gpu_tuned_services& services, void* datatype) {
    const Datatype type(services, datatype);
    if (type->size == 0 || (type.contiguous(2) && type->true_lower_bound == 0)) {
        return datatype;
    }
    Reference packed(services.packed_datatype(type->size), services.release);
    if (!packed) {
        throw std::bad_alloc();
    }
    return packed_types_.emplace_back(std::move(packed)).get();
}

void StagedBuffer::begin(bool waits_for_default_stream) {
    transfer_.begin({is_result_ ? &original_ : &copy_}, {is_result_ ? &copy_ : &original_}, bytes_);
    if (waits_for_default_stream) {
        default_stream_.begin({&original_});
    }
}

bool StagedBuffer::advance() {
    return default_stream_.is_over() && advance_alone(transfer_, batch_);
}

}  // namespace gpu_tuned
