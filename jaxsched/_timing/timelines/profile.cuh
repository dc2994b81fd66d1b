// What is free of each resource over time, and how one task is fitted in. Twin of profile.py and step.py.
//
// A warp works on one schedule, a lane to each of 32 stretches of time. Every lane must make every call.
#pragma once
#include "_timing/graph.cuh"

// One instance of a batch of Resources, whose fields it takes by position.
struct Resources {
  const int *site, *leader;
  int count;
  const unsigned *need, *guard;
  const int* rows;
  const unsigned* full;
  const int *base, *mask, *running;
  const float* until;
  const unsigned* held;
};

#define RESOURCE_PARAMETERS                                                                              \
  const int *__restrict__ site, const int *__restrict__ leader, const int *__restrict__ count,           \
      const unsigned *__restrict__ need, const unsigned *__restrict__ guard,                             \
      const int *__restrict__ rows, const unsigned *__restrict__ full, const int *__restrict__ base,     \
      const int *__restrict__ mask, const int *__restrict__ running, const float *__restrict__ until,    \
      const unsigned *__restrict__ held, const int *__restrict__ width, const int *__restrict__ cores

#define RESOURCES_OF(instance)                                                                           \
  Resources{site + (instance) * M,                                                                       \
            leader + (instance) * SITES,                                                                 \
            count[instance],                                                                             \
            need + (instance) * N * SITES * LEVELS * WORDS,                                              \
            guard + (instance) * LEVELS * WORDS,                                                         \
            rows + (instance) * SITES * LEVELS,                                                          \
            full + (instance) * ROWS * WORDS,                                                            \
            base + (instance) * ROWS,                                                                    \
            mask + (instance) * ROWS,                                                                    \
            running + (instance) * RUNNING,                                                              \
            until + (instance) * RUNNING,                                                                \
            held + (instance) * RUNNING * LEVELS * WORDS}

#define EACH(index, count) for (int index = lane(); index < (count); index += 32)
#define EACH_OF(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

__device__ inline float warp_max(float value) {
  return across_group(value, [](float a, float b) { return fmaxf(a, b); });
}

// A task that is too short to show in the sum still takes its turn.
__device__ inline float finish_of(float start, float time) {
  return time > 0 && start < infinity() ? fmaxf(start + time, __int_as_float(__float_as_int(start) + 1)) : start;
}

// What a task asks of one row.
struct Row {
  int row, base, mask;
  unsigned need[WORDS], guard[WORDS];
  bool used;

  __device__ Row() {}
  __device__ Row(const Resources& resources, int site, int level, const unsigned* needs)
      : row(resources.rows[site * LEVELS + level]), used(false) {
    base = resources.base[row], mask = resources.mask[row];
    EACH_OF(word, WORDS) {
      need[word] = needs[level * WORDS + word], guard[word] = resources.guard[level * WORDS + word];
      used |= need[word] != 0;
    }
  }
  __device__ int cell(int stretch) const { return base + (stretch & mask); }
  __device__ int first(int count) const { return max(count + 2 - mask, 0); }
};

struct Profile {
  int processor[N];
  float start[N], finish[N], begins[STRETCHES];
  unsigned free[WORDS][STRETCHES];
  int count[ROWS];

  __device__ void clear(const Resources& resources, int backward) {
    __syncwarp();
    EACH(row, ROWS) {
      const int cell = resources.base[row];
      begins[cell] = 0, begins[cell + 1] = infinity(), count[row] = 1;
      EACH_OF(word, WORDS) free[word][cell] = resources.full[row * WORDS + word];
    }
    __syncwarp();
    for (int task = 0; task < (RUNNING > 1 && !backward ? RUNNING : 0); ++task)
      EACH_OF(level, LEVELS) {
        const Row row(resources, resources.site[resources.running[task]], level, resources.held + task * LEVELS * WORDS);
        if (row.used) take(row, first_fit(row, 0, 0), resources.until[task]);
      }
  }

  // The earliest start in one row. It goes forward, past the last stretch that is in the way.
  __device__ float first_fit(const Row& row, float ready, float time) const {
    const int stretches = count[row.row], first = row.first(stretches);
    int low = max(stretches - 32, first);
    while (low > first && begins[row.cell(low)] > ready) low = max(low - 32, first);
    float start = fmaxf(ready, begins[row.cell(low)]);
    for (; low < stretches; low += 32) {
      const int stretch = min(low + lane(), stretches - 1), cell = row.cell(stretch);
      const float from = begins[cell], to = begins[row.cell(stretch + 1)];
      bool full = false;
      EACH_OF(word, WORDS) full |= ((free[word][cell] - row.need[word]) & row.guard[word]) != row.guard[word];
      while (const unsigned in_the_way = __ballot_sync(WARP, full && to > start && (from < start + time || from <= start)))
        start = __shfl_sync(WARP, to, 31 - __clz(in_the_way));
      if (__shfl_sync(WARP, to, 31) > start + time) break;
    }
    return start;
  }

  __device__ void take(const Row& row, float from, float to) {
    if (!row.used || !(from < to && to < infinity())) return;
    const int stretches = count[row.row], first = row.first(stretches);
    // The stretch that holds `from` is `at`, and `end` is the first that begins at `to` or later.
    int at = stretches - 1, end = stretches;
    for (int top = stretches - 1; top == at; top -= 32) {
      const float own = top - lane() >= first ? begins[row.cell(top - lane())] : -1.0f;
      at -= __popc(__ballot_sync(WARP, own > from)), end -= __popc(__ballot_sync(WARP, own >= to));
    }
    const int head = begins[row.cell(at)] < from, tail = begins[row.cell(end)] > to;
    for (int top = head + tail ? stretches + head + tail : end - 1; top >= at + head; top -= 32) {
      const int place = max(top - lane(), at + head);
      const bool after = place >= end + head;
      const int cell = row.cell(place - head - (after ? tail : 0));
      const float own = fmaxf(begins[cell], after ? to : from);
      unsigned left[WORDS];
      EACH_OF(word, WORDS) left[word] = free[word][cell] - (after ? 0 : row.need[word]);
      __syncwarp();
      begins[row.cell(place)] = own;
      EACH_OF(word, WORDS) free[word][row.cell(place)] = left[word];
    }
    count[row.row] = stretches + head + tail;
    __syncwarp();
  }

  // Puts each task in turn on its pinned processor or, if its pin is negative, on the first site with the
  // least cost. `pins` may be `processor` itself. Returns the makespan.
  __device__ float place(const Graph& graph, const Resources& resources, const int* order, const int* pins,
                         float bias, int backward) {
    clear(resources, backward);
    float makespan = 0;
    for (int position = 0; position < graph.tasks; ++position) {
      const int task = order[position], pin = pins[task];
      const int first_arc = graph.arcs_in[task], end_arc = graph.arcs_in[task + 1];
      const int first = pin < 0 ? 0 : resources.site[min(pin, graph.processors - 1)];
      Row chosen[LEVELS];
      int own = 0;
      float least = infinity(), own_start = 0, own_finish = 0, own_end = 0;
      for (int site = first; site < (pin < 0 ? resources.count : first + 1); ++site) {
        const int p = resources.leader[site], cell = task * M + p;
        const float time = graph.times[cell], tail = graph.tail[cell];
        Row rows[LEVELS];
        EACH_OF(level, LEVELS)
          rows[level] = Row(resources, site, level, resources.need + (size_t(task) * SITES + site) * LEVELS * WORDS);
        float from = graph.head[cell];
        for (int arc = first_arc + lane(); arc < end_arc; arc += 32) {
          const int parent = graph.neighbour[arc];
          from = fmaxf(from, finish[parent] + table_delay(graph.links[processor[parent] * M + p], graph.data[arc]));
        }
        // Most tasks have few parents, so only the lanes that hold one are combined.
        for (int step = 1; step < min(end_arc - first_arc, 32); step *= 2) from = fmaxf(from, __shfl_xor_sync(WARP, from, step));
        from = __shfl_sync(WARP, from, 0);
        // Where a later row puts the task off, the earlier ones must be asked again.
        for (float asked = time > 0 && time < infinity() ? -1.0f : from; asked < from && from < infinity();)
          EACH_OF(level, LEVELS) {
            if (rows[level].used) from = first_fit(rows[level], from, time);
            if (level == 0) asked = from;
          }
        const float to = finish_of(from, time), cost = to + tail + product(bias, time);
        if (cost < least || site == first) {
          least = cost, own = p, own_start = from, own_finish = to, own_end = to + tail;
          EACH_OF(level, LEVELS) chosen[level] = rows[level];
        }
      }
      __syncwarp();
      processor[task] = own, start[task] = own_start, finish[task] = own_finish;
      makespan = fmaxf(makespan, own_end);
      EACH_OF(level, LEVELS) take(chosen[level], own_start, own_finish);
      __syncwarp();
    }
    return makespan;
  }
};
