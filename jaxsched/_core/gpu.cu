// The kernel of one local search. A block is one warp. `_solve/devices/cuda.py` launches it, and defines
// LOCAL_SEARCH, the WARPS that a multiprocessor must have registers for, IN_REGISTERS and WITH_RULES.

#include "search/launch.h"
#include "search/packing.h"
#include "search/tabu.h"
#include "search/walk.h"
#include "search/windows.h"

using namespace jaxsched;

extern "C" __global__ void __launch_bounds__(Lanes::COUNT, WARPS)
    breed(__grid_constant__ Launch const launch) {
    using Own = Breeder<LOCAL_SEARCH>;
    extern __shared__ __align__(16) char near[];
    Arena arena(launch.memory + blockIdx.x * launch.bytes, near, launch.near_bytes);
#if IN_REGISTERS
    Own(launch.model, arena).run(launch, int(blockIdx.x));
#else
    // On the stack, each lane would have a copy of its own.
    static_assert(sizeof(Own) <= 8 * 1024, "`brood.py` gives the rest of the shared memory to the arena");
    __shared__ __align__(16) char room[sizeof(Own)];
    (new (room) Own(launch.model, arena))->run(launch, int(blockIdx.x));
#endif
}
