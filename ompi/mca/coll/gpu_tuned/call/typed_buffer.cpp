#include "call/typed_buffer.hpp"

#include <new>
#include <vector>

#include "device/devices.hpp"

namespace gpu_tuned {

const gpu_tuned_layout& Datatype::map() const {
    const gpu_tuned_layout* map = services_.layout_of(handle_);
    if (map == nullptr) {
        throw std::bad_alloc();
    }
    return *map;
}

// A buffer is one object in one kind of memory, so one query serves, unless it is MPI_BOTTOM. Then
// one serves a page.
device::Gpu* ViewBuilder::owner_of(std::ptrdiff_t displacement) {
    constexpr std::ptrdiff_t least_page_bytes = 4096;
    const std::ptrdiff_t page = address_ == nullptr ? displacement / least_page_bytes : 0;
    if (gpus_in_use_ && classified_page_ != page) {
        gpu_ = device::owner_of(displaced(displacement));
        classified_page_ = page;
    }
    return gpu_;
}

[[gnu::flatten]] void ViewBuilder::add_with_gaps(std::ptrdiff_t displacement, std::size_t count,
                                                 const Datatype& type) {
    const std::size_t bytes = count * type->size;
    // A GPU keeps a copy of each layout, and so needs one that lasts.
    if (const kernels::Layout* layout =
            type->is_vector && !gpus_in_use_ ? owners_.of_vector(type.description()) : nullptr) {
        return add_part(displacement, *layout, bytes);
    }
    const gpu_tuned_layout& map = type.map();
    if (map.is_flat() || type.is_reduced()) {
        add_part(displacement, owners_.share(map.unrolled()), bytes);
        return;
    }
    for (std::size_t element = 0; element < count; ++element, displacement += type->extent) {
        for (const gpu_tuned_layout::Part& part : map.parts()) {
            add_part(displacement + part.displacement, owners_.share(part.layout), part.bytes);
        }
    }
}

void ViewBuilder::add_part(std::ptrdiff_t displacement, const kernels::Layout& layout,
                           std::size_t bytes) {
    if (gpus_in_use_ && address_ == nullptr) {
        add_absolute(displacement, bytes / layout.element_bytes(), layout);
    } else {
        device::Gpu* gpu = owner_of(displacement + layout.runs().front().displacement);
        view_.append({displaced(displacement), gpu, &layout}, bytes);
    }
}

// A datatype of absolute addresses may tie together objects in different kinds of memory. The view
// merges neighbouring blocks again wherever the kind is the same.
[[gnu::noinline]] void ViewBuilder::add_absolute(std::ptrdiff_t displacement, std::size_t count,
                                                 const kernels::Layout& layout) {
    struct Span {
        device::Gpu* gpu;
        std::size_t bytes;
    };
    std::vector<Span> element;
    const auto note = [&](device::Gpu* gpu, std::size_t bytes) {
        if (element.empty() || element.back().gpu != gpu) {
            element.push_back({gpu, 0});
        }
        element.back().bytes += bytes;
    };
    for (const kernels::Run& run : layout.runs()) {
        const auto owner_of_block = [&](std::size_t block) {
            return owner_of(displacement + run.displacement +
                            static_cast<std::ptrdiff_t>(block) * run.stride);
        };
        // Any two blocks look like a run, even those of unrelated objects.
        if (device::Gpu* gpu = owner_of_block(0); gpu == owner_of_block(run.count - 1)) {
            note(gpu, run.count * run.block_bytes);
            continue;
        }
        for (std::size_t block = 0; block < run.count; ++block) {
            note(owner_of_block(block), run.block_bytes);
        }
    }

    const std::size_t repeats = element.size() == 1 ? 1 : count;
    std::size_t offset = 0;
    for (std::size_t i = 0; i < repeats; ++i) {
        for (const Span& span : element) {
            const std::size_t bytes = span.bytes * (count / repeats);
            view_.append({displaced(displacement), span.gpu, &layout, offset}, bytes);
            offset += bytes;
        }
    }
}

}  // namespace gpu_tuned
