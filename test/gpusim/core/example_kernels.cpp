// The kernels of examples/cg.cpp, which index plain pointers.
#include <cstddef>

#include "shim.hpp"

namespace hipsim {

// Has the bytes of a double* in a kernel's arguments, and makes each access a checked one.
struct DevicePointer {
    struct Element {
        operator double() const { return gpu_tuned::kernels::load<double>(address); }
        Element& operator=(double value) {
            gpu_tuned::kernels::store(address, value);
            return *this;
        }
        // It would copy the address, and store nothing.
        Element& operator=(const Element&) = delete;

        Address address;
    };

    Element operator[](std::ptrdiff_t index) const { return {start + index * sizeof(double)}; }

    Address start;
};

}  // namespace hipsim

namespace cg {

static int thread_index() { return static_cast<int>(hipsim::running.index); }
static int thread_count() { return static_cast<int>(hipsim::running.count); }

constexpr bool kernels_wait = false;

}  // namespace cg

#define CG_POINTER hipsim::DevicePointer
#define CG_KERNEL GPU_TUNED_KERNEL

#include "../../../examples/cg_kernels.hpp"
