#include "device/memory/export_table.hpp"

#include <stdexcept>

#include "common/log.hpp"

namespace gpu_tuned::device {
ExportTable::ExportTable() : region_(sizeof(Contents)) {}

ExportTable::ExportTable(const ShmHandle& handle) : region_(handle) {
    if (handle.bytes != sizeof(Contents)) {
        throw std::runtime_error("a peer's table has the wrong size");
    }
}

std::unique_ptr<ExportTable> ExportTable::open(const ShmHandle* handle) {
    try {
        return std::unique_ptr<ExportTable>(handle != nullptr ? new ExportTable(*handle)
                                                              : new ExportTable);
    } catch (const std::runtime_error& error) {
        warn_once("export table",
                  fmt::format("ranks cannot tell each other which GPU memory they have freed ({}); "
                              "buffers are copied on their way, which is slower",
                              error.what()));
        return nullptr;
    }
}

}  // namespace gpu_tuned::device
