// Longest paths over a topological order. Twin of propagate_scan in paths.py.
//
// A group of lanes works on one individual, and shares out the arcs of each task.
#include "_backend/kernels.cuh"

struct Paths {
  struct {
    float finish[N], free[M + 1];
  } of[GROUPS];
};

extern "C" __global__ void __launch_bounds__(GROUPS * LANES)
    paths(const int* __restrict__ offsets, const int* __restrict__ neighbours,
          const int* __restrict__ edges, const int* __restrict__ orders, const int* __restrict__ queues,
          const float* __restrict__ times, const float* __restrict__ delays,
          const float* __restrict__ earliest, const int* __restrict__ directions,
          float* __restrict__ start_out, float* __restrict__ finish_out, float4* spill) {
  constexpr int BLOCKS = (POPULATION + GROUPS - 1) / GROUPS;
  const size_t instance = blockIdx.x / BLOCKS;
  const int group = threadIdx.x / LANES, member = blockIdx.x % BLOCKS * GROUPS + group;
  // Groups past the population repeat its last member, because a warp must stay together.
  const size_t individual = instance * POPULATION + min(member, POPULATION - 1), row = individual * N;
  const int* arcs = offsets + (2 * instance + directions[individual]) * (N + 1);
  const int *neighbour = neighbours + instance * ARCS, *edge = edges + instance * ARCS;
  const float* delay = delays + individual * (ARCS / 2 + 1);

  auto& own = block_memory<Paths>(spill).of[group];
  for (int queue = lane(); queue <= M; queue += LANES) own.free[queue] = -infinity();
  __syncwarp();

  for (int position = 0; position < N; ++position) {
    const int task = orders[row + position], queue = min(unsigned(queues[row + task]), unsigned(M));
    const float time = times[row + task];
    float start = earliest[row + task];
    for (int arc = arcs[task] + lane(); arc < arcs[task + 1]; arc += LANES) {
      start = fmaxf(start, own.finish[neighbour[arc]] + delay[edge[arc]]);
    }
    start = across_group(start, [](float a, float b) { return fmaxf(a, b); });
    if (lane() == 0) {
      start = fmaxf(start, own.free[queue]);
      own.finish[task] = start + time;
      if (queue < M) own.free[queue] = start + time;
      if (member < POPULATION) start_out[row + task] = start, finish_out[row + task] = start + time;
    }
    __syncwarp();
  }
}
