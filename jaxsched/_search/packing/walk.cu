// One child's walk: cross in time, change a few tasks, place them all, and turn round.
//
// A block is one warp with one walk. The plans that it keeps lie in its outputs.
#include "_backend/hashing.cuh"
#include "_timing/timelines/profile.cuh"

enum { WAY, CROSSES, FREES, MATE, WIDTH, FROM, TIES, COUNT, CENTRE, NEAR, BIAS, LUCK, CHANGES };
enum { TASK, KIND, STEP };
constexpr float JITTER = 1.0f / 64;
constexpr int FREE = -1;

struct Timed {
  int processor[N], order[N];
  float start[N], finish[N];
};

struct Options {
  float makespan, aim, turning, crossing, freeing, window, changes, reach, bias, second, third, temperature;
};

__device__ inline int below(unsigned seed, unsigned counter, int limit) {
  return min(int(share(seed, counter) * float(limit)), limit - 1);
}

__device__ inline float jittered(unsigned seed, int task, float start, float finish, int late) {
  const float step = product(share(seed, task) * JITTER, finish - start);
  return late ? -fmaxf(finish - step, start) : fminf(start + step, finish);
}

struct Walk {
  // Between two passes `line.processor` holds the pins. `key` is by task, and `unsorted` a topological order.
  Profile line;
  int order[N], unsorted[N];
  float key[N];

  __device__ void cross(unsigned seed, const Timed& own, const Timed& mate, int way, const Options& options, int tasks) {
    float span = 0;
    EACH(task, N) span = fmaxf(span, own.finish[task]);
    span = warp_max(span);
    const float width = product(product(span, options.window), 0.2f + share(seed, WIDTH));
    const float from = product(share(seed, FROM), span + width) - width - (way ? span : 0.0f);
    const bool crosses = share(seed, CROSSES) < options.crossing, frees = share(seed, FREES) < options.freeing;
    const unsigned ties = roll(seed, TIES);
    EACH(task, tasks) {
      const float ours = jittered(ties, task, own.start[task], own.finish[task], way);
      const bool inside = ours >= from && ours < from + width, crossed = inside && crosses;
      const float theirs = crossed ? jittered(ties, task, mate.start[task], mate.finish[task], way) : 0.0f;
      key[task] = crossed ? fminf(fmaxf(theirs, from), from + width) : ours;
      line.processor[task] = inside && frees ? FREE : (crossed ? mate : own).processor[task];
      unsorted[task] = own.order[way ? tasks - 1 - task : task];
    }
    __syncwarp();
  }

  __device__ void move(const Graph& graph, int task, float to) {
    float soonest = -infinity(), latest = -infinity();
    for (int arc = graph.arcs_in[task] + lane(); arc < graph.arcs_in[task + 1]; arc += 32)
      soonest = fmaxf(soonest, key[graph.neighbour[arc]]);
    for (int arc = graph.arcs_out[task] + lane(); arc < graph.arcs_out[task + 1]; arc += 32)
      latest = fmaxf(latest, -key[graph.neighbour[arc]]);
    key[task] = fminf(fmaxf(to, warp_max(soonest)), -warp_max(latest));
    __syncwarp();
  }

  __device__ void change(const Graph& graph, const Resources& resources, unsigned seed, const int* own_order,
                         const Options& options) {
    const int centre = below(seed, CENTRE, graph.tasks), other = own_order[centre];
    const float near = share(seed, NEAR);
    const int reach = min(8 + int(near * near * float(2 * graph.tasks)), graph.tasks);
    const int low = min(max(centre - (reach >> 1), 0), graph.tasks - reach);
    for (int number = 0, count = product(share(seed, COUNT), options.changes + 1); number < count; ++number) {
      const unsigned own = roll(seed, CHANGES + number);
      const int task = own_order[low + below(own, TASK, reach)], kind = below(own, KIND, 4);
      const int target = resources.leader[below(own, STEP, resources.count)];
      const float ours = key[task], theirs = key[other];
      line.processor[task] = kind == 0 && graph.times[task * M + target] < infinity() ? target : FREE;
      __syncwarp();
      if (kind == 1) move(graph, task, ours - options.reach + product(2 * options.reach, share(own, STEP)));
      if (kind == 2) line.processor[other] = FREE, move(graph, task, theirs), move(graph, other, ours);
    }
    __syncwarp();
  }

  // Sorts stably by key. The order is nearly sorted, so a chunk of 32 is mostly all before or after another.
  __device__ void sort(int tasks) {
    float *keys = line.start, *ends = line.finish;
    for (int low = 0; low < tasks; low += 32) {
      const float own = key[unsorted[min(low + lane(), tasks - 1)]], least = -warp_max(-own), most = warp_max(own);
      if (low + lane() < tasks) keys[low + lane()] = own;
      // A last chunk of one task has no room for both of its ends, which are equal.
      if (lane() == 0) ends[low] = least, ends[min(low + 1, tasks - 1)] = most;
    }
    __syncwarp();
    for (int low = 0; low < tasks; low += 32) {
      const int place = min(low + lane(), tasks - 1);
      const float own = keys[place], least = ends[low], most = ends[min(low + 1, tasks - 1)];
      int rank = 0;
      for (int other = 0; other < tasks; other += 32) {
        const int end = min(other + 32, tasks);
        if (ends[min(other + 1, tasks - 1)] < least) {
          rank += end - other;
        } else if (ends[other] <= most) {
          for (int at = other; at < end; ++at) rank += keys[at] < own || (keys[at] == own && at < place);
        }
      }
      order[rank] = unsorted[place];
    }
    __syncwarp();
  }

  __device__ void store(Timed& plan, int tasks, int way, float makespan, float horizon) const {
    const float span = fminf(makespan, horizon);
    EACH(task, N) {
      const bool real = task < tasks;
      const float start = fminf(line.start[task], horizon), finish = fminf(line.finish[task], horizon);
      plan.processor[task] = real ? line.processor[task] : 0;
      plan.start[task] = !real ? 0.0f : way ? span - finish : start;
      plan.finish[task] = !real ? 0.0f : way ? span - start : finish;
      if (real) plan.order[task] = order[way ? tasks - 1 - task : task];
    }
    __syncwarp();
  }
};

extern "C" __global__ void __launch_bounds__(32, 32)
    walk(GRAPH_PARAMETERS, RESOURCE_PARAMETERS, const Timed* __restrict__ populations, const int* __restrict__ all_mates,
         const Timed* __restrict__ given, const unsigned* __restrict__ seeds, const int* __restrict__ all_tries,
         const int* __restrict__ ways, const Options* __restrict__ all_options, Timed* shortest_out, Timed* last_out,
         float* __restrict__ makespan_out, int* __restrict__ way_out, int* __restrict__ passes_out, float4* spill) {
  const size_t individual = blockIdx.x, instance = individual / POPULATION;
  const Resources resources = RESOURCES_OF(instance);
  const Options& options = all_options[individual];
  const int n = tasks[instance];
  const float end_of_time = horizon[instance];
  Walk& walk = block_memory<Walk>(spill);
  Timed &current = last_out[individual], &shortest = shortest_out[individual];
  EACH(at, 4 * N) ((int*)&current)[at] = ((int*)&shortest)[at] = ((const int*)(given + individual))[at];
  bool reversible = true;
  for (int task = 0; task < RUNNING; ++task) reversible &= resources.until[task] == 0;
  __syncwarp();

  float length = options.makespan, least = infinity();
  int kept_way = ways[individual], passes = 0;
  for (int number = 0; number < all_tries[individual]; ++number) {
    const unsigned seed = roll(seeds[individual], number);
    const float aim = fminf(options.aim, length), bias = product(options.bias, share(seed, BIAS));
    const Timed& mate = populations[instance * PARENTS + all_mates[instance * MATES + below(seed, MATE, MATES)]];
    int way = kept_way ^ (share(seed, WAY) < options.turning);
    walk.cross(seed, current, mate, way, options, n);
    walk.change(GRAPH_OF(instance, way), resources, seed, current.order, options);

    float makespan;
    for (int pass = 1;; ++pass, way ^= 1) {
      const Graph graph = GRAPH_OF(instance, way);
      walk.sort(n), ++passes;
      makespan = walk.line.place(graph, resources, walk.order, walk.line.processor, bias, way);
      const bool promising = pass < 3 && makespan <= aim + (pass == 1 ? options.second : options.third) && makespan < end_of_time;
      if (!promising && (reversible || !way)) break;
      const unsigned ties = roll(roll(seed, TIES), pass - 1);
      EACH(task, n) {
        walk.key[task] = jittered(ties, task, fminf(walk.line.start[task], end_of_time), fminf(walk.line.finish[task], end_of_time), 1);
        walk.unsorted[task] = walk.order[n - 1 - task];
      }
      __syncwarp();
    }
    const float luck = product(options.temperature, 24 - rough_log2((roll(seed, LUCK) >> 8) + 1));
    if (makespan <= length + luck) length = makespan, kept_way = way, walk.store(current, n, way, makespan, end_of_time);
    if (makespan <= least) least = makespan, walk.store(shortest, n, way, makespan, end_of_time);
  }
  makespan_out[individual] = length, way_out[individual] = kept_way, passes_out[individual] = passes;
}
