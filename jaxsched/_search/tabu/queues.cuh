// A plan as a queue on each processor, with its heads and tails.
//
// A warp works on one plan, and every lane must make every call. Longest paths come out the same in any order,
// so no topological order is kept: a lane follows a queue from both ends, and waits for what is not timed yet.
#pragma once
#include "_timing/graph.cuh"

constexpr int NONE = N, LINE = N + M + 2, TURNS = (M + 31) / 32;
constexpr float UNTIMED = -1;

template <bool SHORT> struct IndexOf { using Type = int; };
template <> struct IndexOf<true> { using Type = unsigned short; };
using Index = IndexOf<(LINE < 1 << 16)>::Type;

struct Move {
  int source, target, processor;
};

struct Queues {
  float time[N + 1], ready[2][N + 1], done[2][N + 1];
  int begin[M + 2];
  // `next` is a task's first parent and its first child.
  Index line[LINE], processor[N + 1], next[2][N + 1];
};

__device__ inline int queue_of(int processor, float time) { return time > 0 ? processor : M; }

// With CHAINS, which is `Chains.only`, all that a step needs of the graph lies in the block's own memory.
template <bool CHAINS>
struct Timing {
  const Graph graph;
  Queues& queues;

  __device__ const int* arcs(int direction) const { return direction ? graph.arcs_out : graph.arcs_in; }

  __device__ float margin(int direction, int task, int processor) const {
    return (direction ? graph.tail : graph.head)[task * M + processor];
  }

  __device__ float delay(int direction, int arc, int other, int processor) const {
    return table_delay(graph.links[(direction * M + queues.processor[other]) * M + processor], graph.data[arc]);
  }

  template <class Visit>
  __device__ void each_neighbour(int direction, int task, Visit visit) const {
    if (CHAINS) return visit(queues.next[direction][task], 0);
    for (int arc = arcs(direction)[task]; arc < arcs(direction)[task + 1]; ++arc) visit(graph.neighbour[arc], arc);
  }

  // The task's `ready` on this processor, and the longest of its neighbours' own paths, which is -inf while one is untimed.
  __device__ float2 arrival(int direction, int task, int processor) const {
    float ready = CHAINS ? 0.0f : margin(direction, task, processor), longest = 0, least = 0;
    each_neighbour(direction, task, [&](int other, int arc) {
      const float path = queues.done[direction][other];
      ready = fmaxf(ready, CHAINS ? path : path + delay(direction, arc, other, processor));
      longest = fmaxf(longest, path), least = fminf(least, path);
    });
    return {ready, least < 0 ? -infinity() : longest};
  }

  __device__ void line_up(const int* processors, const int* order, const int* next) const {
    EACH(at, LINE) queues.line[at] = NONE;
    EACH(queue, M + 2) queues.begin[queue] = 0;
    __syncwarp();
    EACH(task, N + 1) {
      const bool real = task < graph.tasks;
      queues.processor[task] = task < N ? processors[task] : 0;
      queues.time[task] = real ? graph.times[task * M + processors[task]] : 0.0f;
      if (real) atomicAdd(&queues.begin[queue_of(processors[task], queues.time[task])], 1);
      EACH_OF(direction, 2) {
        queues.next[direction][task] = next[direction * (N + 1) + task];
        queues.ready[direction][task] = queues.done[direction][task] = 0;
      }
    }
    __syncwarp();
    if (lane() == 0) {
      // Each queue is filled from its end, which leaves `begin` where it belongs.
      for (int queue = 0, end = 0; queue < M + 2; ++queue) queues.begin[queue] = end += queues.begin[queue] + 1;
      for (int turn = graph.tasks - 1; turn >= 0; --turn) {
        const int task = order[turn];
        queues.line[--queues.begin[queue_of(queues.processor[task], queues.time[task])]] = task;
      }
    }
    __syncwarp();
  }

  // One end of a queue. It has taken in the arcs of its task before `arc`.
  struct Cursor {
    int at, task, arc;
    float free, ready;
  };

  __device__ void arrive(Cursor& cursor, int direction, int task) const {
    cursor.task = task;
    if (!CHAINS && task != NONE) cursor.arc = arcs(direction)[task], cursor.ready = margin(direction, task, queues.processor[task]);
  }

  // Whether all that the cursor's task waits for is timed.
  __device__ bool may_start(Cursor& cursor, int direction) const {
    if (CHAINS) {
      cursor.ready = queues.done[direction][queues.next[direction][cursor.task]];
      return cursor.task != NONE && cursor.ready != UNTIMED;
    }
    if (cursor.task == NONE) return false;
    for (const int end = arcs(direction)[cursor.task + 1]; cursor.arc < end; ++cursor.arc) {
      const int other = graph.neighbour[cursor.arc];
      const float path = queues.done[direction][other];
      if (path == UNTIMED) return false;
      cursor.ready = fmaxf(cursor.ready, path + delay(direction, cursor.arc, other, queues.processor[cursor.task]));
    }
    return true;
  }

  // Times those tasks of time 0 that wait for nothing more. Returns whether this lane had one.
  __device__ bool time_instants(int count, float& makespan) const {
    bool any = false;
    EACH(index, count) EACH_OF(direction, 2) {
      const int task = queues.line[queues.begin[M] + index];
      if (queues.done[direction][task] != UNTIMED) continue;
      const float2 paths = arrival(direction, task, queues.processor[task]);
      if (paths.y < 0) continue;
      queues.ready[direction][task] = queues.done[direction][task] = paths.x, any = true;
      if (!direction) makespan = fmaxf(makespan, paths.x);
    }
    return any;
  }

  // All heads and tails. Returns the makespan.
  __device__ float time() const {
    EACH(task, graph.tasks) queues.done[0][task] = queues.done[1][task] = UNTIMED;
    Cursor cursors[TURNS][2];
    for (int turn = 0; turn < TURNS; ++turn) EACH_OF(direction, 2) {
      const int queue = 32 * turn + lane();
      Cursor& cursor = cursors[turn][direction];
      cursor.at = queue >= M ? 0 : direction ? queues.begin[queue + 1] - 2 : queues.begin[queue], cursor.free = 0;
      arrive(cursor, direction, queues.line[cursor.at]);
    }
    const int instants = queues.begin[M + 1] - 1 - queues.begin[M];
    float makespan = 0;
    // A lane may read a path while another writes it. It then sees the old value, and waits a round more.
    for (bool busy = true; __any_sync(WARP, busy);) {
      __syncwarp();
      busy = instants && time_instants(instants, makespan);
      for (int turn = 0; turn < TURNS; ++turn) {
        bool starts[2];
        float time[2];
        int following[2];
        EACH_OF(direction, 2) {
          Cursor& cursor = cursors[turn][direction];
          following[direction] = queues.line[max(cursor.at + 1 - 2 * direction, 0)];
          time[direction] = queues.time[cursor.task], starts[direction] = may_start(cursor, direction);
        }
        EACH_OF(direction, 2) if (starts[direction]) {
          Cursor& cursor = cursors[turn][direction];
          queues.ready[direction][cursor.task] = cursor.ready;
          queues.done[direction][cursor.task] = cursor.free = fmaxf(cursor.free, cursor.ready) + time[direction];
          cursor.at += 1 - 2 * direction, busy = true;
          arrive(cursor, direction, following[direction]);
        }
      }
    }
    __syncwarp();
    for (int turn = 0; turn < TURNS; ++turn) makespan = fmaxf(makespan, cursors[turn][0].free);
    return warp_max(makespan);
  }

  __device__ void make(Move move) const {
    const int task = queues.line[move.source], way = move.target > move.source ? 1 : -1, count = abs(move.target - move.source);
    const float time = graph.times[task * M + move.processor];
    const int old_queue = queue_of(queues.processor[task], queues.time[task]), new_queue = queue_of(move.processor, time);
    for (int base = 0; base < count; base += 32) {
      const int at = move.source + way * min(base + lane(), count - 1), other = queues.line[at + way];
      __syncwarp();
      queues.line[at] = other;
    }
    __syncwarp();
    EACH(queue, M + 2) queues.begin[queue] += (queue > new_queue) - (queue > old_queue);
    queues.line[move.target] = task, queues.processor[task] = move.processor, queues.time[task] = time;
    __syncwarp();
  }
};
