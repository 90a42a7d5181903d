#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpu_tuned {

// A physical PCI device. It is the same in every process, whichever devices are visible there. The
// function number is left out, so the partitions of a GPU and the ports of a NIC are one device.
struct PciAddress {
    std::uint32_t domain = 0;
    std::uint16_t bus = 0;
    std::uint16_t device = 0;

    // From "0000:c1:00.0", in either case.
    static std::optional<PciAddress> parse(std::string_view text);
    [[nodiscard]] std::string text() const;

    auto operator<=>(const PciAddress&) const = default;
};

}  // namespace gpu_tuned
