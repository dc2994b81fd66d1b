// List scheduling with resources. Twin of place_scan in place.py. A block is one warp with one schedule.
#include "_timing/timelines/profile.cuh"

extern "C" __global__ void __launch_bounds__(32)
    pack(GRAPH_PARAMETERS, RESOURCE_PARAMETERS, const int* __restrict__ orders, const int* __restrict__ all_pins,
         const float* __restrict__ biases, const int* __restrict__ directions, int* __restrict__ processor_out,
         float* __restrict__ start_out, float* __restrict__ finish_out, float4* spill) {
  const size_t individual = blockIdx.x, instance = individual / POPULATION;
  const Graph graph = GRAPH_OF(instance, directions[individual]);
  const Resources resources = RESOURCES_OF(instance);
  const int* pins = all_pins + individual * N;
  Profile& line = block_memory<Profile>(spill);
  line.place(graph, resources, orders + individual * N, pins, biases[individual], directions[individual]);

  EACH(task, N) {
    const bool real = task < graph.tasks;
    const size_t at = individual * N + task;
    const int padding = resources.leader[pins[task] < 0 ? 0 : resources.site[min(pins[task], graph.processors - 1)]];
    processor_out[at] = real ? line.processor[task] : padding;
    start_out[at] = real ? line.start[task] : 0.0f;
    finish_out[at] = real ? line.finish[task] : 0.0f;
  }
}
