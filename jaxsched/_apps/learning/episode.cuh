// An episode of the environment, where XLA keeps it. Twin of episode.py, whose fields it takes by position.
#pragma once
#include "_timing/timelines/gaps.cuh"

struct Columns {
  int* processor;
  float *finish, *opens, *closes;
  int* previous;
};

struct Episode {
  int *illegal, *steps, *waiting, *turn;
  Timeline<N, Columns> line;

  // The task's earliest slot on a processor, once its inputs are there.
  __device__ Slot offer(const Graph& graph, int task, int p) const {
    const float time = graph.times[task * M + p];
    float ready = graph.head[task * M + p];
    for (int arc = graph.arcs_in[task]; arc < graph.arcs_in[task + 1]; ++arc) {
      const int parent = graph.neighbour[arc];
      const float delay = table_delay(graph.links[line.processor[parent] * M + p], graph.data[arc]);
      ready = fmaxf(ready, line.finish[parent] + delay);
    }
    Slot slot = line.earliest_slot(p, ready, time, graph.gaps);
    slot.cost = slot.finish;
    return slot;
  }
};

#define EPISODE_PARAMETERS                                                                              \
  int *illegal, int *steps, int *waiting, int *turn, int *processor, float *finish, float *opens,       \
      float *closes, int *previous

#define EPISODE_OF(index)                                                                               \
  Episode{illegal + (index), steps + (index), waiting + (index) * N, turn + (index) * N,                \
          {{processor + (index) * N, finish + (index) * N, opens + (index) * (N + M + 1),               \
            closes + (index) * (N + M + 1), previous + (index) * (N + M + 1)}}}
