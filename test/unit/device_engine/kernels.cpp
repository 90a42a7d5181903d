// The kernels' source, compiled for the fibers. mutants.tap also makes a library of it.
#include "primitives.hpp"

#define GPU_TUNED_KERNEL(name, Args)                                                         \
    static void name(const Args&);                                                           \
    static void name##_untyped(const void* arguments) {                                      \
        name(*static_cast<const Args*>(arguments));                                          \
    }                                                                                        \
    [[maybe_unused]] static const bool name##_enrolled = test::enrol(#name, name##_untyped); \
    static void name(const Args& arguments)

#include "kernels/embed/collectives.hpp"
