// For a program of its own, since it replaces operator new, for the component too.
#pragma once

namespace gpu_tuned::test {

// The calls of operator new so far. Open MPI itself makes none.
extern long allocations;

}  // namespace gpu_tuned::test
