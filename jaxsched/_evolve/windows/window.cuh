// A window: a few consecutive tasks of an order, cut out as a small problem. Twin of window.py.
//
// The whole block works on one individual. The launcher defines MAX_SIZE and CAPACITY, the most arcs.

// A pass under way, in global memory. Tasks before `fixed` in the order are final.
struct Pass {
  int *order, *position, *processor;
  float *start, *finish;
  const float* remaining;
  int fixed;
};

struct Window {
  struct Cell {
    float time, earliest, tail;
  };
  struct alignas(8) Arc {
    int parent;
    float data;
  };

  Arc arcs[CAPACITY];
  Cell cells[MAX_SIZE][M];
  int task[MAX_SIZE], offsets[MAX_SIZE + 1], size;
  float done[M], rest[M];

  // Takes the next `wanted` tasks, or as many as fit. `reversed_links` are those of the other direction.
  __device__ void cut(const Graph& graph, const float2* reversed_links, const Pass& pass, int wanted) {
    for (int member = threadIdx.x; member < wanted; member += blockDim.x) {
      task[member] = pass.order[pass.fixed + member];
      offsets[member + 1] = 0;
    }
    __syncthreads();
    for (int member = threadIdx.x / LANES; member < wanted; member += blockDim.x / LANES) {
      for_inner_arcs(graph, pass, member, [&](int, int) { atomicAdd(&offsets[member + 1], 1); });
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      // Each count gives way to the member's first arc, and grows back to its end as the arcs are written.
      int member = 0;
      for (int used = offsets[0] = 0; member < wanted && used + offsets[member + 1] <= CAPACITY; ++member) {
        const int count = offsets[member + 1];
        offsets[member + 1] = used;
        used += count;
      }
      size = member;
    }
    __syncthreads();
    for (int member = threadIdx.x / LANES; member < size; member += blockDim.x / LANES) {
      for_inner_arcs(graph, pass, member, [&](int arc, int parent) {
        arcs[atomicAdd(&offsets[member + 1], 1)] = {parent, graph.data[arc]};
      });
    }
    for (int cell = threadIdx.x; cell < size * M; cell += blockDim.x) {
      cells[cell / M][cell % M] = fold_outside_in(graph, reversed_links, pass, task[cell / M], cell % M);
    }
    __syncthreads();
  }

 private:
  // Shares the member's arcs from inside the window among a group's lanes. Their order never matters.
  template <class Visit>
  __device__ void for_inner_arcs(const Graph& graph, const Pass& pass, int member, Visit visit) const {
    for (int arc = graph.arcs_in[task[member]] + lane(); arc < graph.arcs_in[task[member] + 1]; arc += LANES) {
      const int parent = pass.position[graph.neighbour[arc]] - pass.fixed;
      if (parent >= 0) visit(arc, parent);
    }
  }

  __device__ Cell fold_outside_in(const Graph& graph, const float2* reversed_links, const Pass& pass, int t,
                                  int p) const {
    auto across = [&](const float2* links, int arc, const float* times) {
      const int other = graph.neighbour[arc];
      return times[other] + table_delay(links[pass.processor[other] * M + p], graph.data[arc]);
    };
    Cell cell = {graph.times[t * M + p], graph.head[t * M + p], graph.tail[t * M + p]};
#pragma unroll 2
    for (int arc = graph.arcs_in[t]; arc < graph.arcs_in[t + 1]; ++arc) {
      const float arrival = across(graph.links, arc, pass.finish);
      if (pass.position[graph.neighbour[arc]] < pass.fixed) cell.earliest = fmaxf(cell.earliest, arrival);
    }
#pragma unroll 2
    for (int arc = graph.arcs_out[t]; arc < graph.arcs_out[t + 1]; ++arc) {
      const float onward = across(reversed_links, arc, pass.remaining);
      if (pass.position[graph.neighbour[arc]] >= pass.fixed + size) cell.tail = fmaxf(cell.tail, onward);
    }
    return cell;
  }
};
