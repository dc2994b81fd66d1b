// When each ready task would end on each processor. Twin of finishes_scan in episode.py.
//
// A block takes THREADS tasks. Few are ready as a rule, so it lists those, and shares out only their cells.
#include "_apps/learning/episode.cuh"

extern "C" __global__ void finishes(GRAPH_PARAMETERS, EPISODE_PARAMETERS, float* __restrict__ ends) {
  __shared__ int ready[THREADS], count;
  const size_t first = size_t(blockIdx.x) * THREADS;
  const int rows = min(size_t(EPISODES) * N - first, size_t(THREADS));
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  if (threadIdx.x < rows && waiting[first + threadIdx.x] == 0) ready[atomicAdd(&count, 1)] = threadIdx.x;
  for (int cell = threadIdx.x; cell < rows * M; cell += THREADS) ends[first * M + cell] = infinity();
  __syncthreads();

  for (int cell = threadIdx.x; cell < count * M; cell += THREADS) {
    const size_t row = first + ready[cell / M], index = row / N, instance = index / POPULATION;
    const int p = cell % M;
    if (p >= processors[instance]) continue;
    const float end = EPISODE_OF(index).offer(GRAPH_OF(instance, 0), row % N, p).finish;
    if (end < horizon[instance]) ends[row * M + p] = end;
  }
}
