#include "measure/workload.hpp"

#include <algorithm>
#include <cstring>

#include "mpi_job/failure.hpp"

namespace gpu_tuned::measure {
namespace {

using namespace job;

constexpr std::size_t page_bytes = 4096;
// With two, what a double buffer kept from an earlier call would pass for the result.
constexpr std::uint64_t data_set_count = 3;

std::byte* next_page(std::byte* address) {
    return address + (page_bytes - reinterpret_cast<std::uintptr_t>(address) % page_bytes);
}

}  // namespace

Area::Area(Memory memory, Type type, std::size_t blocks, std::size_t block_elements)
    : type_(std::move(type)),
      blocks_(blocks),
      block_elements_(block_elements),
      bytes_(blocks * block_elements * type_->extent),
      host_allocation_(lives_on_gpu(memory) ? Memory::pinned : memory, bytes_ + page_bytes),
      host_(next_page(host_allocation_.data())) {
    std::memset(host_, 0, bytes_);
    if (lives_on_gpu(memory)) {
        device_.emplace(memory, bytes_);
        upload();
    }
}

job::Arguments Area::arguments(View view, bool displaces_in_bytes) const {
    job::Arguments given;
    given.is_external = true;
    given.address = block(0, view);
    given.count = static_cast<int>(block_elements_);
    given.type = type_->handle;
    given.counts.assign(blocks_, given.count);
    given.types.assign(blocks_, given.type);
    const std::size_t stride = block_elements_ * (displaces_in_bytes ? type_->extent : 1);
    for (std::size_t index = 0; index < blocks_; ++index) {
        given.displacements.push_back(static_cast<int>(index * stride));
    }
    return given;
}

std::byte* Area::block(std::size_t index, View view) const {
    return (device_ && view == View::direct ? device_->data() : host_) + index * block_bytes();
}

void Area::upload(std::size_t first, std::size_t blocks) const {
    if (device_) {
        gpu_runtime().copy(block(first, View::direct), block(first), blocks * block_bytes());
    }
}

void Area::download(std::size_t first, std::size_t blocks) const {
    if (device_) {
        gpu_runtime().copy(block(first), block(first, View::direct), blocks * block_bytes());
    }
}

Workload::Workload(Call call, const Communicator& comm) : call_(std::move(call)) {
    for (std::uint64_t index = 0; index < data_set_count; ++index) {
        data_sets_.push_back(make_data_set(comm));
    }
    const auto make = [&](std::optional<Area>& area, Memory memory, const auto& input) {
        if (!input.empty()) {
            area.emplace(memory, call_.operation.type, input.size(),
                         std::max(call_.count, input.front().elements));
        }
    };
    make(send_, call_.send.memory, data_sets_.front().sent);
    make(receive_, call_.receive.memory, data_sets_.front().before);
}

Workload::DataSet Workload::make_data_set(const Communicator& comm) const {
    // Whole periods fewer leave the beginning of every block as it is.
    Call shorter = call_;
    shorter.count = std::min(call_.count, data_period + call_.count % data_period);
    const Contents contents =
        expected_contents(shorter, comm.rank(), comm.size(), comm.next_seed());

    const Datatype& type = *call_.operation.type;
    const auto patterns_of = [&](const std::vector<Bytes>& blocks) {
        std::vector<Pattern> patterns;
        for (Bytes packed : blocks) {
            const std::size_t elements = packed.size() / type.size;
            const std::size_t kept = std::min(elements, data_period);
            packed.resize(kept * type.size);
            Bytes laid_out(kept * type.extent);
            type.unpack(packed, laid_out.data());
            patterns.push_back({packed, laid_out, elements / shorter.count * call_.count});
        }
        return patterns;
    };
    return {patterns_of(contents.sent), patterns_of(contents.before), patterns_of(contents.after)};
}

job::Arguments Workload::arguments_of(const std::optional<Area>& area, View view) const {
    return area ? area->arguments(view, call_.collective == Collective::alltoallw)
                : job::Arguments();
}

bool Workload::receive_holds_input() const {
    return std::ranges::any_of(data_sets_.front().before,
                               [](const Pattern& pattern) { return pattern.elements > 0; });
}

void Workload::fill(const Area& area, const std::vector<Pattern>& patterns) const {
    for (std::size_t index = 0; index < patterns.size(); ++index) {
        const Bytes& period = patterns[index].laid_out;
        const std::size_t bytes = patterns[index].elements * call_.operation.type->extent;
        for (std::size_t done = 0; done < bytes; done += period.size()) {
            std::memcpy(area.block(index) + done, period.data(),
                        std::min(period.size(), bytes - done));
        }
    }
    area.upload();
}

void Workload::rewrite() {
    current_ = (current_ + 1) % data_sets_.size();
    if (send_) {
        fill(*send_, data_sets_[current_].sent);
    }
    if (receive_ && receive_holds_input()) {
        fill(*receive_, data_sets_[current_].before);
    }
}

std::optional<std::size_t> Workload::first_wrong(const std::byte* block,
                                                 const Pattern& wanted) const {
    const Operation& operation = call_.operation;
    const Datatype& type = *operation.type;
    for (std::size_t first = 0; first < wanted.elements; first += data_period) {
        const std::size_t count = std::min(data_period, wanted.elements - first);
        const std::byte* const found = block + first * type.extent;
        if (std::memcmp(found, wanted.laid_out.data(), count * type.extent) == 0) {
            continue;
        }
        // Gaps, padding and the sign of a zero may differ in a right result.
        Bytes packed = type.pack(found, static_cast<std::ptrdiff_t>(count));
        for (std::size_t at = 0; operation.normalise && at < packed.size(); at += type.size) {
            operation.normalise(&packed[at]);
        }
        if (const std::ptrdiff_t byte = first_difference(packed, wanted.packed); byte >= 0) {
            return first + byte / type.size;
        }
    }
    return std::nullopt;
}

std::string Workload::fault() const {
    if (!receive_) {
        return {};
    }
    receive_->download();
    const std::vector<Pattern>& wanted = data_sets_[current_].after;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
        if (const auto element = first_wrong(receive_->block(index), wanted[index])) {
            return fmt::format("element {} of block {} is wrong", *element, index);
        }
    }
    return {};
}

void Workload::stage_input() const {
    if (send_) {
        send_->download();
    }
    if (receive_ && receive_holds_input()) {
        receive_->download();
    }
}

void Workload::unstage_result() const {
    const bool is_source = call_.collective == Collective::bcast && receive_holds_input();
    if (receive_ && !is_source) {
        receive_->upload();
    }
}

}  // namespace gpu_tuned::measure
