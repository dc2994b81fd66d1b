// List scheduling with gap insertion. Twin of place_scan in place.py.
//
// A block holds GROUPS schedules of one instance, each in the hands of one group of lanes.
#include "_timing/timelines/gaps.cuh"

struct Schedules {
  Timeline<N> lines[GROUPS];
};

// What is known of a task before its turn. A pass mostly waits for memory, so each part is fetched a
// step after the part that it depends on, and before it is needed.
struct Upcoming {
  int task, pin, first_arc, end_arc;
  // For the processor that has the lane's number, and for the first arc.
  float time, head, tail, data;
  int parent;
};

extern "C" __global__ void __launch_bounds__(GROUPS * LANES)
    place(GRAPH_PARAMETERS, const int* __restrict__ orders, const int* __restrict__ all_pins,
          const float* __restrict__ biases, const int* __restrict__ directions,
          int* __restrict__ processor_out, float* __restrict__ start_out, float* __restrict__ finish_out,
          float4* spill) {
  const int BLOCKS = (POPULATION + GROUPS - 1) / GROUPS;
  const size_t instance = blockIdx.x / BLOCKS;
  const int group = threadIdx.x / LANES, member = blockIdx.x % BLOCKS * GROUPS + group;
  // Groups past the population repeat its last member, because a warp must stay together.
  const size_t individual = instance * POPULATION + min(member, POPULATION - 1);
  const Graph graph = GRAPH_OF(instance, directions[individual]);
  const int *order = orders + individual * N, *pins = all_pins + individual * N;
  const float bias = biases[individual];

  Timeline<N>& line = block_memory<Schedules>(spill).lines[group];
  // An order that is not topological, as in a run that only compiles, reads parents that are not placed.
  for (int task = lane(); task < N; task += LANES) line.processor[task] = 0, line.finish[task] = 0;
  line.clear([](int) { return 0.0f; });

  auto with_arcs = [&](int task) {
    return Upcoming{task, pins[task], graph.arcs_in[task], graph.arcs_in[task + 1]};
  };
  auto with_cell = [&](Upcoming next, int p) {
    const int cell = next.task * M + min(p, M - 1);
    next.time = graph.times[cell], next.head = graph.head[cell], next.tail = graph.tail[cell];
    next.parent = graph.neighbour[next.first_arc], next.data = graph.data[next.first_arc];
    return next;
  };
  Upcoming next = with_cell(with_arcs(order[0]), lane()), second = with_arcs(order[min(1, N - 1)]);
  int third = order[min(2, N - 1)];
  for (int position = 0; position < graph.tasks; ++position) {
    const Upcoming now = next;
    next = with_cell(second, lane());
    second = with_arcs(third);
    third = order[min(position + 3, N - 1)];
    line.place(now.task, now.pin, graph.processors, [&](int p) {
      const Upcoming here = M <= LANES || p < LANES ? now : with_cell(now, p);
      float ready = here.head, data = now.data;
      for (int arc = now.first_arc, parent = now.parent; arc < now.end_arc;) {
        const float arrival = line.finish[parent] + table_delay(graph.links[line.processor[parent] * M + p], data);
        // There is one spare arc at the end.
        ++arc, parent = graph.neighbour[arc], data = graph.data[arc];
        ready = fmaxf(ready, arrival);
      }
      Slot slot = line.earliest_slot(p, ready, here.time, graph.gaps);
      slot.cost = slot.finish + here.tail + product(bias, here.time);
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
