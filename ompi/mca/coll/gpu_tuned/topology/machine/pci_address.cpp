#include "topology/machine/pci_address.hpp"

#include <array>
#include <charconv>
#include <cstdio>

namespace gpu_tuned {
namespace {

template <class Number>
bool take_hexadecimal(std::string_view& text, Number& number, char separator) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, 16);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    if (error != std::errc() || !text.starts_with(separator)) {
        return false;
    }
    text.remove_prefix(1);
    return true;
}

}  // namespace

std::optional<PciAddress> PciAddress::parse(std::string_view text) {
    PciAddress id;
    const bool is_whole = take_hexadecimal(text, id.domain, ':') &&
                          take_hexadecimal(text, id.bus, ':') &&
                          take_hexadecimal(text, id.device, '.');
    return is_whole ? std::optional(id) : std::nullopt;
}

std::string PciAddress::text() const {
    std::array<char, 24> text{};
    std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.0", domain, bus, device);
    return text.data();
}

}  // namespace gpu_tuned
