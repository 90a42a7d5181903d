// What a device says about itself.
#include <cstdio>
#include <cstring>

#include "../core/runtime.hpp"

namespace hipsim {
namespace {

constexpr const char* device_name = "Simulated AMD GPU (hipsim)";

// Where a field is in hipDeviceProp_t.
struct Offset {
    std::size_t original;
    std::size_t r0600;
};
using Layout = std::size_t Offset::*;

constexpr Offset end_of_properties{792, 1472};
constexpr Offset total_memory{256, 288};
constexpr Offset arch_name{396, 1160};
constexpr std::size_t name_bytes = 256;

struct Property {
    int attribute;  // hipDeviceAttribute_t
    Offset offset;
    int value;
};

// Those that are not listed are zero: among them integrated, large BAR and pageable memory access.
auto properties(const Gpu& gpu, int compute_units) {
    const bool is_gfx9 = gpu.arch.starts_with("gfx9");
    return std::to_array<Property>({
        {3, {388, 400}, 1},                  // canMapHostMemory
        {5, {308, 348}, 2'100'000},          // clockRate
        {8, {360, 576}, 1},                  // concurrentKernels
        {23, {328, 360}, is_gfx9 ? 9 : 10},  // major
        {24, {772, 660}, 1},                 // managedMemory
        {26, {284, 324}, 1024},              // maxThreadsDim
        {27, {288, 328}, 1024},
        {28, {292, 332}, 1024},
        {29, {296, 336}, 0x7fffffff},  // maxGridSize
        {30, {300, 340}, 0x10000},
        {31, {304, 344}, 0x10000},
        {56, {280, 320}, 1024},                      // maxThreadsPerBlock
        {57, {344, 620}, threads_per_compute_unit},  // maxThreadsPerMultiProcessor
        {63, {336, 388}, compute_units},             // multiProcessorCount
        {67, {368, 584}, gpu.pci_bus()},             // pciBusID
        {69, {364, 592}, gpu.pci_domain()},          // pciDomainID
        {87, {276, 308}, is_gfx9 ? 64 : 32},         // warpSize
    });
}

void describe(const Runtime& runtime, char* result, int device, Layout layout) {
    const Gpu& gpu = runtime.gpu(device);
    std::memset(&output(result), 0, end_of_properties.*layout);
    std::snprintf(result, name_bytes, "%s", device_name);
    std::snprintf(result + arch_name.*layout, name_bytes, "%s%s", gpu.arch.c_str(),
                  gpu.arch.starts_with("gfx9") ? ":sramecc+:xnack-" : "");
    std::memcpy(result + total_memory.*layout, &runtime.settings.capacity, sizeof(std::size_t));
    for (const Property& property : properties(gpu, runtime.settings.compute_units)) {
        std::memcpy(result + property.offset.*layout, &property.value, sizeof property.value);
    }
}

}  // namespace

HIPSIM_API Error hipGetDeviceProperties(char* result, int device) {
    return serve([&](Runtime& runtime) { describe(runtime, result, device, &Offset::original); });
}

HIPSIM_API Error hipGetDevicePropertiesR0600(char* result, int device) {
    return serve([&](Runtime& runtime) {
        if (!runtime.personality().has_r0600_properties) {
            fault("HIP %d has no hipGetDevicePropertiesR0600", runtime.personality().major);
        }
        describe(runtime, result, device, &Offset::r0600);
    });
}

HIPSIM_API Error hipDeviceGetAttribute(int* value, int attribute, int device) {
    return serve([&](Runtime& runtime) {
        require((attribute >= 0 && attribute <= 88) || (attribute >= 10000 && attribute <= 10016));
        output(value) = 0;
        for (const Property& property :
             properties(runtime.gpu(device), runtime.settings.compute_units)) {
            if (property.attribute == attribute) {
                *value = property.value;
            }
        }
    });
}

HIPSIM_API Error hipDeviceGetName(char* name, int length, int device) {
    return serve([&](Runtime& runtime) {
        runtime.require_device(device);
        require(length > 0);
        std::snprintf(&output(name), length, "%s", device_name);
    });
}

HIPSIM_API Error hipDeviceGetPCIBusId(char* id, int length, int device) {
    return serve([&](Runtime& runtime) {
        const Gpu& gpu = runtime.gpu(device);
        require(length > 0);
        require(std::snprintf(&output(id), length, "%04x:%02x:00.0", gpu.pci_domain(),
                              gpu.pci_bus()) < length);
    });
}

HIPSIM_API Error hipDeviceTotalMem(std::size_t* bytes, int device) {
    return serve([&](Runtime& runtime) {
        runtime.require_device(device);
        output(bytes) = runtime.settings.capacity;
    });
}

HIPSIM_API Error hipMemGetInfo(std::size_t* free, std::size_t* total) {
    return serve([&](Runtime& runtime) {
        output(free) = runtime.memory.available(runtime.gpu(runtime.current_device()).physical);
        output(total) = runtime.settings.capacity;
    });
}

}  // namespace hipsim
