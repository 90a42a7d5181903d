#include "p2p/user_buffer.hpp"

#include "call/typed_buffer.hpp"
#include "device/devices.hpp"

namespace gpu_tuned::p2p {
namespace {

// Or the same byte of the first element, which is in the same kind of memory.
const std::byte* first_byte_at(const Place& place) {
    if (place.layout == nullptr) {
        return place.data;
    }
    std::size_t left = place.offset % place.layout->element_bytes();
    const kernels::Run* run = place.layout->runs().data();
    for (; left >= run->count * run->block_bytes; ++run) {
        left -= run->count * run->block_bytes;
    }
    return place.data + run->displacement +
           static_cast<std::ptrdiff_t>(left / run->block_bytes) * run->stride;
}

}  // namespace

void UserBuffer::assign(const Process& process, const gpu_tuned_data& data) {
    ViewBuilder(view_, layouts_, data.address, device::may_have_gpu_memory())
        .add(0, data.count, Datatype(process.services, data.datatype));
    view_.for_each_gpu([&](device::Gpu& gpu) { gpu_ = &gpu; });
    if (process.settings->wait_for_default_stream) {
        default_stream_.begin({&view_});
    }
}

void UserBuffer::clear() {
    view_.clear();
    layouts_.clear();
    gpu_ = nullptr;
    default_stream_.begin({});
}

const std::byte* find_gpu_byte(const Process& process, const gpu_tuned_data& data) {
    const Datatype type(process.services, data.datatype);
    if (data.count == 0 || type->size == 0) {
        return nullptr;
    }
    if (data.address != nullptr) {
        const std::byte* first = static_cast<std::byte*>(data.address) + type->true_lower_bound;
        return device::owner_of(first) != nullptr ? first : nullptr;
    }
    LayoutOwners layouts;
    BufferView view;
    ViewBuilder(view, layouts, nullptr, true).add(0, data.count, type);
    const std::byte* found = nullptr;
    view.for_each_span([&](const BufferView::Span& span) {
        if (const Place& place = span.place; place.gpu != nullptr) {
            found = first_byte_at(place);
        }
    });
    return found;
}

}  // namespace gpu_tuned::p2p
