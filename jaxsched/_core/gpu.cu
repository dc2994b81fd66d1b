// The kernel of the local search that the macro LOCAL_SEARCH names. A block is one warp.
// `_solve/devices/cuda.py` compiles and launches it.

#include "search/launch.h"
#include "search/packing.h"
#include "search/tabu.h"
#include "search/walk.h"
#include "search/windows.h"

using namespace jaxsched;

extern "C" __global__ void __launch_bounds__(Lanes::COUNT, WARPS) breed(__grid_constant__ Launch const launch) {
    using Own = Breeder<LOCAL_SEARCH>;
    extern __shared__ __align__(16) char near[];
    Arena arena(launch.memory + blockIdx.x * launch.bytes, near, launch.near_bytes);
#if IN_SHARED
    // On the stack, each lane would have a copy.
    __shared__ __align__(16) char room[sizeof(Own)];
    (new (room) Own(launch.model, arena))->run(launch, int(blockIdx.x));
#else
    Own(launch.model, arena).run(launch, int(blockIdx.x));
#endif
}
