// The idle gaps of each processor, and how one task is fitted into them. Twin of gaps.py and step.py.
//
// A group of LANES threads works on one schedule, a lane to every LANES-th processor.
#pragma once
#include "_timing/graph.cuh"

constexpr int NO_PROCESSOR = 0x7fffffff;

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

// Finds the slot on the pinned processor or, if `pin` is negative, the first with the least cost, and says
// whether this lane holds it. `offer(p)` gives a processor's Slot. Every thread of the warp must call this.
template <class Offer>
__device__ bool cheapest(Slot& best, int pin, int processors, Offer offer) {
  pin = min(pin, processors - 1);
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
  return best.processor == pin;
}

template <int TASKS>
struct OwnColumns {
  using Index = typename IndexType<(TASKS + M < 65536)>::Type;
  float finish[TASKS], opens[TASKS + M + 1], closes[TASKS + M + 1];
  Index processor[TASKS], previous[TASKS + M + 1];
};

// `Columns` holds the arrays, or points to them.
template <int TASKS, class Columns = OwnColumns<TASKS>>
struct Timeline : Columns {
  static constexpr int NOWHERE = TASKS + M;
  using Columns::closes, Columns::finish, Columns::opens, Columns::previous, Columns::processor;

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

  // Puts the task into the slot that `cheapest` finds.
  template <class Offer>
  __device__ void place(int task, int pin, int processors, Offer offer) {
    Slot best;
    if (cheapest(best, pin, processors, offer)) occupy(task, best);
    __syncwarp();
  }
};
