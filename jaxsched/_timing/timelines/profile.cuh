// What is free of each resource over time, and how one task is fitted in. Twin of profile.py and step.py.
//
// A warp works on one schedule, a lane to each of 32 stretches of time. Every lane must make every call.
#pragma once
#include "_timing/graph.cuh"

// One instance of a batch of Resources, whose fields it takes by position.
struct Resources {
  const int *site, *leader;
  int count;
  const unsigned* need;
  const unsigned (*guard)[WORDS];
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
            reinterpret_cast<const unsigned(*)[WORDS]>(guard) + (instance) * LEVELS,                     \
            rows + (instance) * SITES * LEVELS,                                                          \
            full + (instance) * ROWS * WORDS,                                                            \
            base + (instance) * ROWS,                                                                    \
            mask + (instance) * ROWS,                                                                    \
            running + (instance) * RUNNING,                                                              \
            until + (instance) * RUNNING,                                                                \
            held + (instance) * RUNNING * LEVELS * WORDS}

// A task that is too short to show in the sum still takes its turn.
__device__ inline float finish_of(float start, float time) {
  return time > 0 && start < infinity() ? fmaxf(start + time, __int_as_float(__float_as_int(start) + 1)) : start;
}

template <class Value>
__device__ inline Value from_lane(Value value, int lane) {
  int* words = reinterpret_cast<int*>(&value);
  EACH_OF(word, sizeof(Value) / 4) words[word] = __shfl_sync(WARP, words[word], lane);
  return value;
}

// What a task asks of one row.
struct Row {
  int row, base, mask;
  unsigned need[WORDS];

  __device__ static Row of(const Resources& resources, int site, int level, const unsigned* needs) {
    Row own{resources.rows[site * LEVELS + level]};
    own.base = resources.base[own.row], own.mask = resources.mask[own.row];
    EACH_OF(word, WORDS) own.need[word] = needs[level * WORDS + word];
    return own;
  }
  __device__ int cell(int stretch) const { return base + (stretch & mask); }
  __device__ bool used() const {
    bool any = false;
    EACH_OF(word, WORDS) any |= need[word] != 0;
    return any;
  }
};

// What a task would be on one site. Each lane fetches one, since a pass mostly waits for memory.
struct Offer {
  int processor;
  float time, head, tail;
  Row rows[LEVELS];

  __device__ static Offer of(const Graph& graph, const Resources& resources, int task, int site) {
    const int processor = resources.leader[site], cell = task * M + processor;
    const unsigned* needs = resources.need + (size_t(task) * SITES + site) * LEVELS * WORDS;
    Offer own{processor, graph.times[cell], graph.head[cell], graph.tail[cell]};
    EACH_OF(level, LEVELS) own.rows[level] = Row::of(resources, site, level, needs);
    return own;
  }
};

struct Slot {
  float start, finish;
  int at[LEVELS];
};

struct Profile {
  int processor[N];
  float start[N], finish[N], begins[STRETCHES];
  unsigned free[WORDS][STRETCHES];
  int made[ROWS];

  __device__ void clear(const Resources& resources, int backward) {
    __syncwarp();
    EACH(row, ROWS) {
      const int cell = resources.base[row];
      begins[cell] = 0, begins[cell + 1] = infinity(), made[row] = 1;
      EACH_OF(word, WORDS) free[word][cell] = resources.full[row * WORDS + word];
    }
    __syncwarp();
    for (int task = 0; task < (RUNNING > 1 && !backward ? RUNNING : 0); ++task)
      EACH_OF(level, LEVELS) {
        const int site = resources.site[resources.running[task]];
        const Row row = Row::of(resources, site, level, resources.held + task * LEVELS * WORDS);
        int at = 0;
        const float from = row.used() ? first_fit(row, resources.guard[level], 0, 0, at) : 0.0f;
        take(row, at, from, resources.until[task]);
      }
  }

  // The earliest start in one row, and its stretch. It looks from the row's end back to `ready`.
  __device__ float first_fit(const Row& row, const unsigned* guard, float ready, float time, int& at) const {
    const int count = made[row.row], first = max(count + 2 - row.mask, 0);
    const unsigned later = (1u << lane()) - 1;
    float limit = infinity(), best = ready;
    for (int top = count - 1;; top -= 32) {
      const int cell = row.cell(max(top - lane(), first));
      const float from = begins[cell], start = fmaxf(from, ready);
      bool full = false;
      EACH_OF(word, WORDS) full |= ((free[word][cell] - row.need[word]) & guard[word]) != guard[word];
      const unsigned in_the_way = __ballot_sync(WARP, full);
      const unsigned last = __ballot_sync(WARP, from <= ready || top - lane() <= first);
      const float next = __shfl_sync(WARP, from, 31 - __clz(in_the_way & later));
      const bool fits = !full && !(last & later) && start + time <= (in_the_way & later ? next : limit);
      if (const unsigned found = __ballot_sync(WARP, fits)) {
        best = __shfl_sync(WARP, start, 31 - __clz(found));
        at = top - 31 + __clz(found);
      }
      if (last) return best;
      if (in_the_way) limit = __shfl_sync(WARP, from, 31 - __clz(in_the_way));
    }
  }

  // Takes the need from the row between two times, of which the first lies in stretch `at`.
  __device__ void take(const Row& row, int at, float from, float to) {
    if (!row.used() || !(from < to && to < infinity())) return;
    const int count = made[row.row];
    int end = at;
    for (unsigned inside = WARP; inside == WARP; end += __popc(inside))
      inside = __ballot_sync(WARP, begins[row.cell(min(end + lane(), count))] < to);
    const int head = begins[row.cell(at)] < from, tail = begins[row.cell(end)] > to;
    for (int top = head + tail ? count + head + tail : end - 1; top >= at + head; top -= 32) {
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
    made[row.row] = count + head + tail;
    __syncwarp();
  }

  __device__ Slot earliest_slot(const Resources& resources, const Offer& offer, float ready) const {
    Slot slot{ready};
    // Where a later row puts the task off, the earlier ones must be asked again.
    float asked = offer.time > 0 && offer.time < infinity() && ready < infinity() ? -1.0f : ready;
    while (asked < slot.start)
      EACH_OF(level, LEVELS) {
        if (offer.rows[level].used())
          slot.start = first_fit(offer.rows[level], resources.guard[level], slot.start, offer.time, slot.at[level]);
        if (level == 0) asked = slot.start;
      }
    slot.finish = finish_of(slot.start, offer.time);
    return slot;
  }

  // When a task's inputs are on a processor. Each lane has already fetched one of its first 32 arcs.
  __device__ float ready_on(const Graph& graph, const Offer& offer, int2 arcs, int parent, float data) const {
    float ready = offer.head;
    for (int arc = arcs.x + lane(); arc < arcs.y;) {
      ready = fmaxf(ready, finish[parent] + table_delay(graph.links[processor[parent] * M + offer.processor], data));
      if ((arc += 32) < arcs.y) parent = graph.neighbour[arc], data = graph.data[arc];
    }
    // Most tasks have few parents, so only the lanes that hold one are combined.
    for (int step = 1; step < min(arcs.y - arcs.x, 32); step *= 2) ready = fmaxf(ready, __shfl_xor_sync(WARP, ready, step));
    return __shfl_sync(WARP, ready, 0);
  }

  // Puts each task in turn on its pinned processor or, if its pin is negative, on the first site with the
  // least cost. `pins` may be `processor` itself. Returns the makespan.
  __device__ float place(const Graph& graph, const Resources& resources, const int* order, const int* pins,
                         float bias, int backward) {
    clear(resources, backward);
    float makespan = 0;
    for (int low = 0; low < graph.tasks; low += 32) {
      const int own_task = order[min(low + lane(), graph.tasks - 1)], pin = pins[own_task];
      const int2 own_arcs{graph.arcs_in[own_task], graph.arcs_in[own_task + 1]};
      const Offer own = Offer::of(graph, resources, own_task, pin < 0 ? 0 : resources.site[min(pin, graph.processors - 1)]);
      const unsigned choose = __ballot_sync(WARP, pin < 0 && resources.count > 1);
      for (int turn = 0; turn < min(graph.tasks - low, 32); ++turn) {
        const int task = from_lane(own_task, turn);
        const int2 arcs = from_lane(own_arcs, turn);
        // There is one spare arc at the end.
        const int arc = min(arcs.x + lane(), arcs.y), parent = graph.neighbour[arc];
        const float data = graph.data[arc];
        Offer best = from_lane(own, turn);
        Slot slot = earliest_slot(resources, best, ready_on(graph, best, arcs, parent, data));
        for (int first = 1; choose >> turn & 1 && first < resources.count; first += 32) {
          const Offer fetched = Offer::of(graph, resources, task, min(first + lane(), resources.count - 1));
          for (int site = 0; site < min(resources.count - first, 32); ++site) {
            const Offer offer = from_lane(fetched, site);
            if (offer.time == infinity()) continue;
            const Slot other = earliest_slot(resources, offer, ready_on(graph, offer, arcs, parent, data));
            if (other.finish + offer.tail + product(bias, offer.time) < slot.finish + best.tail + product(bias, best.time))
              best = offer, slot = other;
          }
        }
        processor[task] = best.processor, start[task] = slot.start, finish[task] = slot.finish;
        makespan = fmaxf(makespan, slot.finish + best.tail);
        EACH_OF(level, LEVELS) take(best.rows[level], slot.at[level], slot.start, slot.finish);
        __syncwarp();
      }
    }
    return makespan;
  }
};
