// A pass that slides a window along the order, and anneals inside it. Twin of slide_loops in slide.py.
//
// A block works on one individual. Each of its GROUPS groups of lanes tries one of a round's AT_ONCE
// moves; if there are more moves than groups, they take several in turn.
#include "_backend/hashing.cuh"
#include "_timing/timelines/gaps.cuh"
#include "_evolve/windows/window.cuh"
#include "_evolve/windows/moves.cuh"

struct PassOptions {
  int seed, width, rounds, freed, backward;
};

struct Scales {
  float bias, temperature;
  float2 softness;
};

// A move's merit in the upper half and its number in the lower, so that the least is the first best.
using Entry = unsigned long long;
constexpr Entry NO_ENTRY = ~0ull;

struct Workspace {
  Entry entries[3];
  Window window;
  Arrangement plan;
  Timeline<MAX_SIZE> lines[GROUPS];
  // The best move of the round so far, and its outcome.
  int source, target, processor[MAX_SIZE];
  float score, start[MAX_SIZE], finish[MAX_SIZE];
};

// Finds, for each task, the time remaining at the next one on its processor. The first warp does it.
__device__ inline void survey(const Graph& graph, const Pass& pass, float* behind, float* rest) {
  for (int base = (graph.tasks - 1) / WARP_LANES * WARP_LANES; base >= 0; base -= WARP_LANES) {
    const bool real = base + threadIdx.x < graph.tasks;
    const int task = pass.order[real ? base + threadIdx.x : base], where = pass.processor[task];
    const bool busy = real && graph.times[task * M + where] > 0;
    const float remaining = pass.remaining[task];
    const unsigned peers = __match_any_sync(WARP, busy ? where : -1), later = peers & (~1u << threadIdx.x);
    const float next = __shfl_sync(WARP, remaining, (__ffs(later) + 31) % 32);
    if (real) behind[task] = !busy ? infinity() : later ? next : rest[where];
    __syncwarp();
    if (busy && __ffs(peers) - 1 == threadIdx.x) rest[where] = remaining;
    __syncwarp();
  }
}

// Runs the rounds on one window. Round 0 only scores the arrangement that the window came with.
__device__ inline void anneal(Workspace& work, const Graph& graph, unsigned seed, const PassOptions& options,
                              const Scales& scales) {
  const int group = threadIdx.x / LANES, size = work.window.size;
  Timeline<MAX_SIZE>& line = work.lines[group];
  Arrangement& plan = work.plan;
  float current = 0;
  for (int round = 0, slot = 0; round <= options.rounds; ++round) {
    const int trials = round ? AT_ONCE : 1;
    Entry best = NO_ENTRY;
    for (int first = 0; first < trials; first += GROUPS, slot = (slot + 1) % 3) {
      const int trial = first + group;
      Move move;
      float score = 0;
      Entry entry = NO_ENTRY;
      if (__any_sync(WARP, trial < trials)) {
        const unsigned move_seed = roll(seed, round * AT_ONCE + trial);
        if (round) move = draw_move(move_seed, work.window, plan, options.freed, scales.bias);
        score = try_move(line, graph, work.window, plan, move, scales.softness);
        const float threshold = 32 - rough_log2(roll(move_seed, 7) | 1);
        const float merit = fmaxf(score - product(threshold, scales.temperature), 0.0f);
        if (trial < trials && (!round || (merit < current && score != current))) {
          entry = Entry(__float_as_uint(merit)) << 32 | trial;
          if (lane() == 0) atomicMin(&work.entries[slot], entry);
        }
      }
      // Of three slots, the next can be reset while the last may still be read.
      if (threadIdx.x == 0) work.entries[(slot + 1) % 3] = NO_ENTRY;
      __syncthreads();
      best = min(best, work.entries[slot]);
      if (entry != NO_ENTRY && entry == best) {
        if (lane() == 0) work.source = move.source, work.target = move.target, work.score = score;
        for (int member = lane(); member < size; member += LANES) {
          work.processor[member] = line.processor[member];
          work.start[member] = line.closes[member];
          work.finish[member] = line.finish[member];
        }
      }
      __syncwarp();
    }
    if (best == NO_ENTRY) continue;
    __syncthreads();
    current = work.score;
    for (int member = threadIdx.x; member < size; member += blockDim.x) {
      const int old = plan.turn[member];
      const int turn = old == work.source ? work.target : old + (old >= work.target && old < work.source);
      plan.processor[member] = work.processor[member];
      plan.turn[member] = turn;
      plan.sequence[turn] = member;
    }
    __syncthreads();
  }
}

// Writes the window back in the order of its starts, and makes the first `count` final.
__device__ inline void commit(Workspace& work, const Pass& pass, int count) {
  Window& window = work.window;
  for (int member = threadIdx.x; member < window.size; member += blockDim.x) {
    const int task = window.task[member], where = work.processor[member], turn = work.plan.turn[member];
    const float begin = work.start[member], end = work.finish[member];
    int rank = 0;
    for (int other = 0; other < window.size; ++other) {
      const float start = work.start[other], finish = work.finish[other];
      rank += start != begin ? start < begin : finish != end ? finish < end : work.plan.turn[other] < turn;
    }
    pass.order[pass.fixed + rank] = task;
    pass.position[task] = pass.fixed + rank;
    pass.processor[task] = where;
    pass.start[task] = begin;
    pass.finish[task] = end;
    // Times are not negative, so their bits sort as integers do.
    if (rank < count && window.cells[member][where].time > 0) {
      atomicMax(reinterpret_cast<int*>(&window.done[where]), __float_as_int(end));
    }
  }
}

extern "C" __global__ void __launch_bounds__(GROUPS * LANES, MIN_BLOCKS)
    slide(GRAPH_PARAMETERS, const int* __restrict__ orders, const int* __restrict__ old_processors,
          const float* __restrict__ remaining, const PassOptions* __restrict__ all_settings,
          const Scales* __restrict__ all_scales, int* processor_out, float* start_out, float* finish_out,
          int* order_out, int* positions, float* behinds, float4* spill) {
  const size_t instance = blockIdx.x / POPULATION, row = size_t(blockIdx.x) * N;
  const PassOptions options = all_settings[blockIdx.x];
  const Scales scales = all_scales[blockIdx.x];
  const Graph graph = GRAPH_OF(instance, options.backward);
  const float2* reversed_links = links + (2 * instance + 1 - options.backward) * M * M;
  Pass pass = {order_out + row, positions + row, processor_out + row, start_out + row, finish_out + row,
               remaining + row, 0};
  const int* old_processor = old_processors + row;
  float* behind = behinds + row;
  Workspace& work = block_memory<Workspace>(spill);
  Window& window = work.window;

  for (int at = threadIdx.x; at < N; at += blockDim.x) {
    pass.position[pass.order[at] = orders[row + at]] = at;
    pass.processor[at] = old_processor[at];
    pass.start[at] = pass.finish[at] = 0;
  }
  for (int p = threadIdx.x; p < M; p += blockDim.x) window.done[p] = window.rest[p] = 0;
  __syncthreads();
  if (threadIdx.x < WARP_LANES) survey(graph, pass, behind, window.rest);

  while (pass.fixed < graph.tasks) {
    const unsigned seed = roll(options.seed, pass.fixed);
    const int left = graph.tasks - pass.fixed;
    window.cut(graph, reversed_links, pass, min(min(max(options.width, 2), MAX_SIZE), left));
    const int size = window.size, half = max(size / 2, 1);
    for (int member = threadIdx.x; member < size; member += blockDim.x) {
      const int task = window.task[member];
      atomicMin(reinterpret_cast<int*>(&window.rest[old_processor[task]]), __float_as_int(behind[task]));
      work.plan.processor[member] = pass.processor[task];
      work.plan.sequence[member] = work.plan.turn[member] = member;
    }
    if (threadIdx.x == 0) work.entries[0] = NO_ENTRY;
    __syncthreads();
    anneal(work, graph, seed, options, scales);
    const int count = size == left ? left : pass.fixed ? half : 1 + below(seed, half);
    commit(work, pass, count);
    pass.fixed += count;
    __syncthreads();
  }
}
