// The idle gaps of each processor, and how one task is fitted into them. Twin of timeline.py.
//
// A group of LANES threads of one warp works on one schedule, a lane to every LANES-th processor.
// The launcher defines LANES, the padded sizes N, M and ARCS, and IN_SHARED.

constexpr unsigned WARP = 0xffffffffu;
constexpr int NO_PROCESSOR = 0x7fffffff;

__device__ inline float infinity() { return __int_as_float(0x7f800000); }
__device__ inline int lane() { return threadIdx.x % LANES; }
__device__ inline float product(float a, float b) { return fmaxf(a * b, 0.0f); }
__device__ inline float transfer_time(float2 link, float data) { return link.x + product(data, link.y); }

// Combines a value over the group. Every thread of the warp must call it.
template <class Value, class Combine>
__device__ inline Value across_group(Value value, Combine combine) {
#pragma unroll
  for (int step = LANES / 2; step; step /= 2) value = combine(value, __shfl_xor_sync(WARP, value, step));
  return value;
}

// The block's working memory: shared if the card has enough of it, else a slice of `spill`.
template <class Memory>
__device__ inline Memory& block_memory(float4* spill) {
  extern __shared__ float4 shared[];
  static_assert(sizeof(Memory) <= BLOCK_BYTES, "the launcher reserves too little");
  return *reinterpret_cast<Memory*>(IN_SHARED ? shared : spill + size_t(blockIdx.x) * (BLOCK_BYTES / 16));
}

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

struct Slot {
  int processor;
  float start, finish;
  int gap;
  float opens;
  int previous;
  float cost;
};

template <bool SHORT> struct IndexType { using Type = int; };
template <> struct IndexType<true> { using Type = unsigned short; };

template <int TASKS>
struct Timeline {
  static constexpr int NOWHERE = TASKS + M;
  using Index = typename IndexType<(NOWHERE < 65536)>::Type;

  float finish[TASKS], opens[NOWHERE + 1], closes[NOWHERE + 1];
  Index processor[TASKS], previous[NOWHERE + 1];

  template <class FreeFrom>
  __device__ void clear(FreeFrom free_from) {
    for (int p = lane(); p < M; p += LANES) {
      opens[TASKS + p] = free_from(p);
      closes[TASKS + p] = infinity();
      previous[TASKS + p] = NOWHERE;
    }
    if (lane() == 0) {
      opens[NOWHERE] = closes[NOWHERE] = -infinity();
      previous[NOWHERE] = NOWHERE;
    }
    __syncwarp();
  }

  __device__ Slot slot_in(int gap, int p, float ready, float time) const {
    const float start = fmaxf(ready, opens[gap]);
    return {p, start, start + time, gap, opens[gap], previous[gap]};
  }

  __device__ Slot earliest_slot(int p, float ready, float time, int gaps) const {
    Slot best = slot_in(time > 0 ? TASKS + p : NOWHERE, p, ready, time);
    for (int gap = best.previous; closes[gap] >= ready + time && gaps > 0; --gaps) {
      const Slot slot = slot_in(gap, p, ready, time);
      if (slot.finish <= closes[gap]) best = slot;
      gap = slot.previous;
    }
    return best;
  }

  __device__ void occupy(int task, const Slot& slot) {
    const int gap = slot.gap == NOWHERE ? task : slot.gap;
    processor[task] = slot.processor;
    finish[task] = slot.finish;
    closes[task] = slot.start;
    opens[task] = slot.opens;
    previous[task] = slot.previous;
    opens[gap] = slot.finish;
    previous[gap] = slot.start > slot.opens ? task : slot.previous;
  }

  // Puts the task on its pinned processor or, if `pin` is negative, on the first with the least cost.
  // `offer(p)` gives a processor's Slot. Every thread of the warp must call this.
  template <class Offer>
  __device__ void place(int task, int pin, int processors, Offer offer) {
    pin = min(pin, processors - 1);
    Slot best;
    best.processor = NO_PROCESSOR;
    best.cost = infinity();
    if (M <= LANES) {
      if (pin < 0 ? lane() < processors : lane() == pin) best = offer(lane());
    } else if (pin >= 0) {
      if (pin % LANES == lane()) best = offer(pin);
    } else {
      for (int p = lane(); p < processors; p += LANES) {
        const Slot slot = offer(p);
        if (slot.cost < best.cost || p == lane()) best = slot;
      }
    }
    if (__any_sync(WARP, pin < 0)) {
      const float least = across_group(best.cost, [](float a, float b) { return fminf(a, b); });
      const int mine = best.cost > least ? NO_PROCESSOR : best.processor;
      if (M <= LANES) {
        pin = __ffs(__ballot_sync(WARP, mine != NO_PROCESSOR) >> (threadIdx.x % 32 - lane())) - 1;
      } else {
        pin = across_group(mine, [](int a, int b) { return min(a, b); });
      }
    }
    if (best.processor == pin) occupy(task, best);
    __syncwarp();
  }
};
