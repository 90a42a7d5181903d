// From an application's (address, count, datatype) to the engine's view of its packed bytes.
#pragma once

#include "call/layout_owners.hpp"
#include "call/type_map.hpp"
#include "host_engine/buffer_view.hpp"

namespace gpu_tuned {

class Datatype {
public:
    // `reduced`: the engine will reduce its elements, and so needs each within one place.
    Datatype(const gpu_tuned_services& services, void* handle, bool reduced = false)
        : services_(services), handle_(handle), reduced_(reduced) {
        services.describe_datatype(handle, &description_);
    }

    [[nodiscard]] const gpu_tuned_datatype* operator->() const { return &description_; }
    [[nodiscard]] const gpu_tuned_datatype& description() const { return description_; }
    [[nodiscard]] bool contiguous(std::size_t count) const {
        return description_.dense &&
               (count == 1 ||
                description_.extent == static_cast<std::ptrdiff_t>(description_.size));
    }
    [[nodiscard]] bool is_reduced() const { return reduced_; }
    [[nodiscard]] const gpu_tuned_layout& map() const;

private:
    const gpu_tuned_services& services_;
    void* handle_;
    bool reduced_;
    gpu_tuned_datatype description_;
};

// Fills a view from one buffer argument, and finds out what kind of memory that is.
class ViewBuilder {
public:
    ViewBuilder(BufferView& view, LayoutOwners& owners, const void* address, bool gpus_in_use)
        : view_(view),
          owners_(owners),
          address_(static_cast<std::byte*>(const_cast<void*>(address))),
          gpus_in_use_(gpus_in_use) {}

    // Returns the packed size.
    std::size_t add(std::ptrdiff_t displacement, std::size_t count, const Datatype& type) {
        const std::size_t bytes = count * type->size;
        if (bytes > 0 && type.contiguous(count)) {
            const std::ptrdiff_t first = displacement + type->true_lower_bound;
            view_.append({displaced(first), gpus_in_use_ ? owner_of(first) : nullptr}, bytes);
        } else if (bytes > 0) {
            add_with_gaps(displacement, count, type);
        }
        return bytes;
    }

private:
    // By integer arithmetic, since the address may be null (MPI_BOTTOM).
    [[nodiscard]] std::byte* displaced(std::ptrdiff_t bytes) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(address_) + bytes);
    }

    void add_with_gaps(std::ptrdiff_t displacement, std::size_t count, const Datatype& type);
    void add_part(std::ptrdiff_t displacement, const kernels::Layout& layout, std::size_t bytes);
    void add_absolute(std::ptrdiff_t displacement, std::size_t count,
                      const kernels::Layout& layout);
    [[nodiscard]] device::Gpu* owner_of(std::ptrdiff_t displacement);

    BufferView& view_;
    LayoutOwners& owners_;
    std::byte* address_;
    bool gpus_in_use_;
    std::ptrdiff_t classified_page_ = PTRDIFF_MIN;
    device::Gpu* gpu_ = nullptr;
};

}  // namespace gpu_tuned
