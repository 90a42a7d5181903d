// The component's in-kernel collectives. They build on the headers of the others.
#include "shim.hpp"

[[maybe_unused]] constexpr bool kernels_wait = true;

#include "kernels/embed/collectives.hpp"
#include "kernels/gpu/copy.hpp"
#include "kernels/gpu/pack.hpp"
#include "kernels/gpu/reduce.hpp"
#include "kernels/gpu/reductions.hpp"
