#include "host_engine/step_list.hpp"

#include <algorithm>

namespace gpu_tuned {

void StepList::assign(const StepList& other, const Operands& operands) {
    steps = other.steps;
    protocol = other.protocol;
    last_group_start = other.last_group_start;
    most_steps_in_group = other.most_steps_in_group;
    links = other.links;
    ports = other.ports;
    link_ports();

    const auto view_of = [&](const ShortPort& port) -> const BufferView& {
        return port.buffer == Endpoint::Kind::input ? operands.input : operands.output;
    };
    const auto lies_in_one_place = [&](const BoundStep& step) {
        return std::ranges::all_of(step.all_ports(), [&](const ShortPort& port) {
            if (!port.is_operand()) {
                return true;
            }
            const auto [place, bytes] = view_of(port).at(port.offset);
            return place.layout == nullptr && bytes >= step.bytes;
        });
    };
    has_located_ports = std::ranges::all_of(steps, lies_in_one_place);
    for (ShortPort& port : ports) {
        if (has_located_ports && port.is_operand()) {
            const BufferView& view = view_of(port);
            port.offset = reinterpret_cast<std::uintptr_t>(view.at(port.offset).place.data) -
                          reinterpret_cast<std::uintptr_t>(view.front().data);
        }
    }
}

void StepList::link_ports() {
    const auto is_in_node = [](const ShortPort& port) {
        return port.link != nullptr && !port.is_remote;
    };
    first_links = {};
    for (const ShortPort* next = ports.data(); BoundStep& step : steps) {
        step.ports = next;
        for (const ShortPort& port : step.sources()) {
            if (first_links.reader == nullptr && is_in_node(port)) {
                first_links.reader = &port.recv_conn().reader();
            }
        }
        for (const ShortPort& port : step.destinations()) {
            if (first_links.writer == nullptr && is_in_node(port)) {
                first_links.writer = &port.writer();
            }
        }
        next += step.source_count + step.destination_count;
    }
}

}  // namespace gpu_tuned
