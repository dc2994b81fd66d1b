// A random change to a whole plan. Twin of move_scan in moves.py.
//
// A block is one warp with one plan. The warp fetches and stores it, and its first lane makes the move.
#include "_backend/hashing.cuh"
#include "_backend/kernels.cuh"

constexpr int FREE = -1;

struct Tables {
  const float* times;
  const int *offsets, *neighbour, *allowed, *number;
  int tasks, processors;
};

struct Plan {
  int order[N], pins[N], held[N], marked[N];
  float start[N];
};

__device__ void sort_by_start(Plan& plan, int tasks) {
  for (int turn = 1; turn < tasks; ++turn) {
    const int task = plan.order[turn];
    int at = turn;
    for (; at > 0 && plan.start[plan.order[at - 1]] > plan.start[task]; --at) plan.order[at] = plan.order[at - 1];
    plan.order[at] = task;
  }
}

__device__ int destination(const Tables& tables, const Plan& plan, int task, unsigned seed, bool follows) {
  const int old = plan.pins[task], last = tables.number[task] - 1, *allowed = tables.allowed + task * M;
  int drawn = allowed[drawn_below(seed, 4, last)];
  if (drawn == old) drawn = allowed[max(last, 0)];
  const int *in = tables.offsets + task, *out = in + N + 1, parents = in[1] - in[0], all = parents + out[1] - out[0];
  if (!follows || !all) return drawn;
  const int arc = drawn_below(seed, 5, all);
  const int beside = plan.pins[tables.neighbour[arc < parents ? in[0] + arc : out[0] + arc - parents]];
  return beside != old ? beside : drawn;
}

__device__ void drag(const Tables& tables, Plan& plan, int at, int later, int distance) {
  const int way = 2 * later - 1, *arcs = tables.offsets + later * (N + 1);
  int count = 0;
  for (int step = 0; step <= distance; ++step) {
    const int task = plan.order[at + way * step];
    plan.order[at + way * (step - count)] = task;
    if (step && !plan.marked[task]) continue;
    plan.held[count++] = task;
    for (int arc = arcs[task]; arc < arcs[task + 1]; ++arc) plan.marked[tables.neighbour[arc]] = 1;
  }
  for (int step = 0; step < count; ++step) plan.order[at + way * (distance + 1 - count + step)] = plan.held[step];
}

__device__ void move(const Tables& tables, Plan& plan, unsigned seed) {
  sort_by_start(plan, tables.tasks);
  const int coins = roll(seed, 0) >> 8, kind = coins & 15, later = coins >> 4 & 1, way = 2 * later - 1;
  const bool also_shifts = coins >> 5 & 1, forces = coins >> 6 & 1, to_an_end = coins >> 7 & 1, follows = coins >> 8 & 1;
  const int last = tables.tasks - 1, at = drawn_below(seed, 1, tables.tasks), task = plan.order[at], old = plan.pins[task];
  const int reach = 1 + drawn_below(seed, 3, drawn_below(seed, 2, REACH_A_PROCESSOR * tables.processors) + 1);
  const bool is_trade = kind >= REASSIGNS && kind < TRADES, is_shift = kind >= TRADES && kind < SHIFTS;
  const bool is_freeing = kind >= SHIFTS && kind < FREES, is_stretch = kind >= FREES;
  int near = min(max(at + way * reach, 0), last);
  while (is_shift && near > 0 && near < last && plan.pins[plan.order[near]] != old) near += way;
  const int to = is_trade ? plan.pins[plan.order[near]] : destination(tables, plan, task, seed, follows);

  const auto send = [&](int one, int where) {
    plan.pins[one] = where >= 0 && tables.times[one * M + where] < infinity() ? where : FREE;
  };
  const int freed = 1 + drawn_below(seed, 6, MOST_FREED), far = to_an_end && forces ? later * last : near;
  const int first = is_freeing ? max(at - drawn_below(seed, 7, freed), 0) : is_trade ? near : min(at, far);
  const int end = is_freeing ? min(first + freed, last) : is_trade ? near : max(at, far);
  for (int turn = first; (is_trade || kind >= SHIFTS) && turn <= end; ++turn) {
    const int other = plan.order[turn], own = plan.pins[other];
    send(other, is_freeing ? FREE : own == old ? to : own == to ? old : own);
  }
  send(task, is_shift ? old : is_freeing && !forces ? FREE : to);
  if (is_shift || (also_shifts && !is_stretch)) drag(tables, plan, at, later, way * (near - at));
}

extern "C" __global__ void __launch_bounds__(32)
    moves(const float* __restrict__ times, const int* __restrict__ offsets, const int* __restrict__ neighbour,
          const int* __restrict__ tasks, const int* __restrict__ processors, const int* __restrict__ allowed,
          const int* __restrict__ number, const int* __restrict__ orders, const int* __restrict__ given,
          const float* __restrict__ starts, const unsigned* __restrict__ seeds, int* order_out, int* pins_out,
          float4* spill) {
  const size_t individual = blockIdx.x, i = individual / POPULATION, row = individual * N;
  const Tables tables{times + i * N * M, offsets + i * 2 * (N + 1), neighbour + i * ARCS, allowed + i * N * M,
                      number + i * N, tasks[i], processors[i]};
  Plan& plan = block_memory<Plan>(spill);
  EACH(at, N) {
    plan.order[at] = orders[row + at], plan.pins[at] = given[row + at];
    plan.start[at] = starts[row + at], plan.marked[at] = 0;
  }
  __syncwarp();
  if (lane() == 0) move(tables, plan, seeds[individual]);
  __syncwarp();
  EACH(at, N) order_out[row + at] = plan.order[at], pins_out[row + at] = plan.pins[at];
}
