// Anneals the sites and the order of one plan. Twin of anneal.py.
//
// A block is one warp with one plan, and each lane tries a move of its own.
#include "_backend/hashing.cuh"
#include "_search/ports/counters.cuh"

struct Plan {
  Lines lines;
  int site[N], order[N], place[N];
};

__device__ int any_neighbour(const Tables& tables, int task, unsigned seed, unsigned counter) {
  const int *in = tables.arcs + task, *out = in + N + 1, parents = in[1] - in[0], all = parents + out[1] - out[0];
  const int drawn = drawn_below(seed, counter, all);
  return all ? tables.neighbour[drawn < parents ? in[0] + drawn : out[0] + drawn - parents] : task;
}

// Changes the lane's own sites, which are the plan's at first.
__device__ Shift move(const Tables& tables, Plan& plan, unsigned seed) {
  const auto send = [&](int task, int to) {
    if (tables.times[task * SITES + to] < infinity()) plan.lines.site[task][lane()] = to;
  };
  const int at = drawn_below(seed, 1, tables.tasks), kind = drawn_below(seed, 2, 10), task = plan.order[at];
  const int partner = plan.order[(at + 1 + drawn_below(seed, 3, TRADE_REACH)) % tables.tasks], old = plan.site[task];
  int to = plan.site[kind < TRADES ? partner : any_neighbour(tables, task, seed, 4)];
  if (to == old && kind >= TRADES) to = (old + 1 + drawn_below(seed, 5, tables.sites - 1)) % tables.sites;
  if (kind < MOVES) send(task, to);
  if (kind < TRADES) send(partner, old);
  const int pulls = kind >= TRADES && kind < CLUSTERS ? drawn_below(seed, 6, CLUSTER_STEPS) : 0;
  for (int count = 0, last = task; count < pulls; ++count) {
    const int other = any_neighbour(tables, last, seed, 16 + count), site = plan.lines.site[other][lane()];
    if (site == old || site == to) send(last = other, to);
  }
  if (kind < TRADES || (kind < MOVES && !drawn_below(seed, 8, 2))) return {at, at};
  const int later = drawn_below(seed, 7, 2), way = 2 * later - 1, *arcs = tables.arcs + later * (N + 1) + task;
  int far = min(1 + drawn_below(seed, 9, tables.tasks >> 2), later ? tables.tasks - 1 - at : at);
  for (int arc = arcs[0]; arc < arcs[1]; ++arc) far = min(far, way * (plan.place[tables.neighbour[arc]] - at) - 1);
  return {at, at + way * far};
}

__device__ void shift_order(Plan& plan, Shift shift) {
  const int task = plan.order[shift.source], way = shift.target > shift.source ? 1 : -1, count = abs(shift.target - shift.source);
  for (int base = 0; base < count; base += 32) {
    const int at = shift.source + way * min(base + lane(), count - 1), other = plan.order[at + way];
    __syncwarp();
    plan.order[at] = other, plan.place[other] = at;
  }
  __syncwarp();
  plan.order[shift.target] = task, plan.place[task] = shift.target;
}

extern "C" __global__ void __launch_bounds__(32)
    anneal(const float* __restrict__ times, const float* __restrict__ earliest, const float2* __restrict__ links,
           const int* __restrict__ machine, const float* __restrict__ pace, const int* __restrict__ arcs,
           const int* __restrict__ neighbour, const int* __restrict__ offsets, const int* __restrict__ child,
           const float* __restrict__ size, const int* __restrict__ parcel, const int* __restrict__ holder,
           const int* __restrict__ take, const float* __restrict__ units, const int* __restrict__ tasks,
           const int* __restrict__ sites, const int* __restrict__ given, const int* __restrict__ orders,
           const unsigned* __restrict__ seeds, const int* __restrict__ steps, const float* __restrict__ heats,
           int* site_out, int* order_out, float* start_out, float* score_out, float4* spill) {
  const size_t individual = blockIdx.x, i = individual / POPULATION, row = individual * N;
  const Tables tables{times + i * N * SITES, earliest + i * N * SITES, links + i * SITES * SITES, machine + i * SITES,
                      pace + i * MACHINES, arcs + i * 2 * (N + 1), neighbour + i * ARCS, offsets + i * (N + 1),
                      child + i * ITEMS, size + i * ITEMS, parcel + i * ITEMS, holder + i * SITES * RESOURCES,
                      take + i * N * SITES * RESOURCES, units + i * UNITS, tasks[i], sites[i]};
  Plan& plan = block_memory<Plan>(spill);
  EACH(at, N) plan.site[at] = given[row + at], plan.order[at] = orders[row + at], plan.place[orders[row + at]] = at;
  const Counters counters{tables, plan.lines, lane()};
  float score = 0;
  // Before the first step and after the last, the plan itself is estimated.
  for (int step = -1, last = steps[individual]; step <= last; ++step) {
    __syncwarp();
    for (int task = 0; task < tables.tasks; ++task) plan.lines.site[task][lane()] = plan.site[task];
    const bool moves = step >= 0 && step < last;
    const unsigned seed = roll(roll(seeds[individual], step), lane());
    const Shift shift = moves ? move(tables, plan, seed) : Shift{0, 0};
    const float own = counters.estimate(plan.order, shift);
    if (!moves) {
      score = own;
      continue;
    }
    const float luck = product(heats[individual], 24 - rough_log2((roll(seed, 0) >> 8) + 1));
    const float rating = lane() < AT_ONCE ? own - luck : infinity(), least = -warp_max(-rating);
    if (!(least < score)) continue;
    const int winner = __ffs(__ballot_sync(WARP, rating == least)) - 1;
    score = __shfl_sync(WARP, own, winner);
    __syncwarp();
    EACH(task, tables.tasks) plan.site[task] = plan.lines.site[task][winner];
    shift_order(plan, {__shfl_sync(WARP, shift.source, winner), __shfl_sync(WARP, shift.target, winner)});
  }
  __syncwarp();
  EACH(at, N) {
    site_out[row + at] = plan.site[at], order_out[row + at] = plan.order[at];
    start_out[row + at] = at < tables.tasks ? plan.lines.start[at][0] : 0.0f;
  }
  score_out[individual] = score;
}
