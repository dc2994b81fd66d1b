// A problem as tables. Twin of graph.py, whose fields it takes by position.
//
// The launcher defines the padded sizes N, M and ARCS.
#pragma once
#include "_backend/kernels.cuh"

__device__ inline float table_delay(float2 link, float data) { return link.x + product(data, link.y); }

// One instance of a batch of Graphs, seen in one direction.
struct Graph {
  const float *times, *head, *tail;
  const int *arcs_in, *arcs_out, *neighbour;
  const float* data;
  const float2* links;
  int tasks, processors, gaps;
};

#define GRAPH_PARAMETERS                                                                               \
  const float *__restrict__ times, const float *__restrict__ margin, const int *__restrict__ offsets,  \
      const int *__restrict__ neighbour, const float *__restrict__ data,                               \
      const float2 *__restrict__ links, const int *__restrict__ tasks,                                 \
      const int *__restrict__ processors, const int *__restrict__ gaps, const float *__restrict__ horizon

#define GRAPH_OF(instance, backward)                                                                   \
  Graph{times + (instance) * N * M,                                                                    \
        margin + (2 * (instance) + (backward)) * N * M,                                                \
        margin + (2 * (instance) + 1 - (backward)) * N * M,                                            \
        offsets + (2 * (instance) + (backward)) * (N + 1),                                             \
        offsets + (2 * (instance) + 1 - (backward)) * (N + 1),                                         \
        neighbour + (instance) * ARCS,                                                                 \
        data + (instance) * ARCS,                                                                      \
        links + (2 * (instance) + (backward)) * M * M,                                                 \
        tasks[instance],                                                                               \
        processors[instance],                                                                          \
        gaps[instance]}
