// Random moves on a window, and their score. Twin of moves.py.

constexpr unsigned SHIFT = 6, CASCADE = 8, FORESIGHT = 255 << 8;

struct Arrangement {
  int processor[MAX_SIZE], sequence[MAX_SIZE], turn[MAX_SIZE];
};

struct Move {
  int source = -1, target = -1;
  unsigned salt = 0, share = 0;
  bool cascades = false;
  float bias = 0, foresight = 0;

  __device__ int turn_before(int turn) const {
    return turn == target ? source : turn - (turn > target && turn <= source);
  }
};

__device__ inline Move draw_move(unsigned seed, const Window& window, const Arrangement& plan, unsigned freed,
                                 float bias) {
  const unsigned coins = roll(seed, 0);
  const int source = below(coins, window.size), member = plan.sequence[source];
  int soonest = 0;
  for (int arc = window.offsets[member]; arc < window.offsets[member + 1]; ++arc) {
    soonest = max(soonest, plan.turn[window.arcs[arc].parent] + 1);
  }
  const float fraction = float(roll(seed, 5) >> 16) * 0x1p-16f;
  Move move;
  move.source = source;
  move.target = coins & SHIFT ? soonest + below(roll(seed, 3), source - soonest + 1) : source;
  move.salt = roll(seed, 6);
  move.share = (roll(seed, 4) >> 16) * freed / window.size;
  move.cascades = coins & CASCADE;
  move.bias = fraction * fraction * bias;
  move.foresight = float(coins & FORESIGHT) * 0x1p-16f;
  return move;
}

// Places the window's tasks on `line`, and returns the score. Every thread of the warp must call it.
__device__ inline float try_move(Timeline<MAX_SIZE>& line, const Graph& graph, const Window& window,
                                 const Arrangement& plan, const Move& move, float2 softness) {
  line.clear([&](int p) { return window.done[p]; });
  const int size = window.size;
  for (int turn = 0; turn < size; ++turn) {
    const int member = plan.sequence[move.turn_before(turn)], kept = plan.processor[member];
    const int first_arc = window.offsets[member], end_arc = window.offsets[member + 1];
    // One loop over the arcs finds both the ready time and whether a parent has left the task's processor.
    bool parent_moved = false;
    auto note_move = [&](int parent) {
      parent_moved |= plan.processor[parent] == kept && line.processor[parent] != kept;
    };
    auto ready_on = [&](int p) {
      float ready = window.cells[member][p].earliest;
#pragma unroll 1
      for (int arc = first_arc; arc < end_arc; ++arc) {
        const Window::Arc from = window.arcs[arc];
        const int there = line.processor[from.parent];
        if (LANES > 1) note_move(from.parent);
        ready = fmaxf(ready, line.finish[from.parent] + table_delay(graph.links[there * M + p], from.data));
      }
      return ready;
    };
    // A lone lane may not need its own processor's, and so only looks for parents that moved, if they count.
    const float ready_here = LANES > 1 ? ready_on(min(lane(), M - 1)) : 0;
    for (int arc = first_arc; LANES == 1 && move.cascades && arc < end_arc; ++arc) note_move(window.arcs[arc].parent);
    const bool free = roll(move.salt, member) >> 16 < move.share || (move.cascades && parent_moved);
    line.place(member, free || turn == move.target ? -1 : kept, graph.processors, [&](int p) {
      const Window::Cell cell = window.cells[member][p];
      Slot slot = line.earliest_slot(p, LANES > 1 && p < LANES ? ready_here : ready_on(p), cell.time, graph.gaps);
      slot.cost = slot.finish + product(move.foresight, cell.tail) + product(move.bias, cell.time);
      return slot;
    });
  }

  auto for_paths = [&](auto visit) {
    for (int member = lane(); member < size; member += LANES) {
      visit(line.finish[member] + window.cells[member][line.processor[member]].tail);
    }
    for (int p = lane(); p < graph.processors; p += LANES) visit(line.opens[MAX_SIZE + p] + window.rest[p]);
  };
  float longest = 0;
  for_paths([&](float length) { longest = fmaxf(longest, length); });
  longest = across_group(longest, [](float a, float b) { return fmaxf(a, b); });
  unsigned weight = 0;
  for_paths([&](float length) { weight += half_power((longest - length) * softness.y); });
  weight = across_group(weight, [](unsigned a, unsigned b) { return a + b; });
  return longest + product(rough_log2(weight | 1) - ONE_BITS, softness.x);
}
