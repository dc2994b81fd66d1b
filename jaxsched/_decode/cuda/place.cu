// List scheduling with gap insertion. Twin of place_scan in place.py.
//
// A block holds GROUPS schedules of one instance, each in the hands of one group of lanes.
#include "timeline.cuh"

struct Schedules {
  Timeline<N> lines[GROUPS];
};

// What is known of a task before its turn. It is fetched a step ahead, to hide the wait for memory.
struct Next {
  int task, pin, first_arc, end_arc;
};

extern "C" __global__ void __launch_bounds__(GROUPS * LANES)
    place(GRAPH_PARAMETERS, const int* __restrict__ orders, const int* __restrict__ all_pins,
          const float* __restrict__ biases, const int* __restrict__ directions,
          int* __restrict__ processor_out, float* __restrict__ start_out, float* __restrict__ finish_out,
          float4* spill) {
  constexpr int BLOCKS = (POPULATION + GROUPS - 1) / GROUPS;
  const size_t instance = blockIdx.x / BLOCKS;
  const int group = threadIdx.x / LANES, member = blockIdx.x % BLOCKS * GROUPS + group;
  // Groups past the population repeat its last member, because a warp must stay together.
  const size_t individual = instance * POPULATION + min(member, POPULATION - 1);
  const Graph graph = GRAPH_OF(instance, directions[individual]);
  const int *order = orders + individual * N, *pins = all_pins + individual * N;
  const float bias = biases[individual];

  Timeline<N>& line = block_memory<Schedules>(spill).lines[group];
  line.clear([](int) { return 0.0f; });

  auto fetch = [&](int task) { return Next{task, pins[task], graph.arcs_in[task], graph.arcs_in[task + 1]}; };
  Next next = fetch(order[0]);
  int after_next = order[min(1, N - 1)];
  for (int position = 0; position < graph.tasks; ++position) {
    const Next now = next;
    next = fetch(after_next);
    after_next = order[min(position + 2, N - 1)];
    line.place(now.task, now.pin, graph.processors, [&](int p) {
      const int cell = now.task * M + p;
      const float time = graph.times[cell], tail = graph.tail[cell];
      float ready = graph.head[cell];
#pragma unroll 2
      for (int arc = now.first_arc; arc < now.end_arc; ++arc) {
        const int parent = graph.neighbour[arc];
        const float2 link = graph.links[line.processor[parent] * M + p];
        ready = fmaxf(ready, line.finish[parent] + transfer_time(link, graph.data[arc]));
      }
      Slot slot = line.earliest_slot(p, ready, time, graph.gaps);
      slot.cost = slot.finish + tail + product(bias, time);
      return slot;
    });
  }

  for (int task = lane(); task < N && member < POPULATION; task += LANES) {
    const bool real = task < graph.tasks;
    const size_t at = individual * N + task;
    processor_out[at] = real ? line.processor[task] : max(0, min(pins[task], graph.processors - 1));
    start_out[at] = real ? line.closes[task] : 0.0f;
    finish_out[at] = real ? line.finish[task] : 0.0f;
  }
}
