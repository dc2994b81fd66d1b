// One step of each episode, in place. Twin of advance_scan in episode.py.
//
// A group of lanes works on one episode. The outputs are the episode's own arrays, so none is named.
#include "_apps/learning/episode.cuh"

extern "C" __global__ void advance(GRAPH_PARAMETERS, EPISODE_PARAMETERS, const int* __restrict__ actions,
                                   int*, int*, int*, int*, int*, float*, float*, float*, int*) {
  const size_t group = (size_t(blockIdx.x) * THREADS + threadIdx.x) / LANES;
  // Groups past the last episode read that one and write nothing, because a warp must stay together.
  const size_t index = min(group, size_t(EPISODES - 1)), instance = index / POPULATION;
  const Graph graph = GRAPH_OF(instance, 0);
  Episode episode = EPISODE_OF(index);

  const int action = actions[index], placed = *episode.steps;
  const int task = max(action, 0) / (M + 1), pin = max(action, 0) % (M + 1) - 1;
  const bool ready = action >= 0 && episode.waiting[task] == 0;
  Slot slot;
  const bool wins = cheapest(slot, pin, graph.processors, [&](int p) { return episode.offer(graph, task, p); });
  const int fits = wins && slot.finish < horizon[instance];
  const bool legal = across_group(fits, [](int a, int b) { return a | b; }) && ready;
  __syncwarp();

  if (group != index) return;
  if (!legal) {
    if (lane() == 0 && placed < graph.tasks) *episode.illegal = 1;
    return;
  }
  if (wins) {
    episode.line.occupy(task, slot);
    episode.waiting[task] = -1, episode.turn[task] = placed, *episode.steps = placed + 1;
  }
  for (int arc = graph.arcs_out[task] + lane(); arc < graph.arcs_out[task + 1]; arc += LANES) {
    atomicSub(episode.waiting + graph.neighbour[arc], 1);
  }
}
