// The moves of critical tasks, and the tabu list that forbids undoing them.
//
// A lane estimates a move. Moves are numbered as the twin meets them, so that both break ties alike.
#pragma once
#include "_backend/hashing.cuh"
#include "_search/tabu/queues.cuh"

constexpr float NEARLY = 1 - 0x1p-19f;
constexpr int KINDS = 4;

// Bit `at` of `joined` says that the tasks at `at - 1` and `at` of the line are in one block.
struct Critical {
  unsigned joined[LINE / 32 + 1];
  Index at[N];
};

struct Outlook {
  unsigned short* until;
  int step;
  unsigned seed;
  float makespan, shortest, noise, bias;
};

struct Scored {
  float score;
  int number;
  Move move;
};

__device__ inline int slot(unsigned first, unsigned second) {
  return (first * 0x9E3779B1u + second * 0x85EBCA6Bu) * 0x9E3779B1u >> (32 - SLOT_BITS);
}

template <bool CHAINS>
struct Moves {
  const Timing<CHAINS> timing;
  Critical& critical;
  const int *choices, *numbers;
  // The most other processors that any task may use.
  const int width;

  __device__ int collect(float longest) const {
    const Queues& queues = timing.queues;
    int count = 0;
    for (int base = 0, end = timing.graph.tasks + M + 1; base <= end; base += 32) {
      const int at = min(base + lane(), end), task = queues.line[at], before = queues.line[max(at - 1, 0)];
      const float tail = queues.done[1][task];
      const bool is = task != NONE && queues.done[0][task] - queues.time[task] + tail >= longest;
      const unsigned found = __ballot_sync(WARP, is);
      critical.joined[base / 32] = __ballot_sync(WARP, task != NONE && queues.time[before] > 0 && queues.done[0][before] + tail >= longest);
      if (is) critical.at[count + __popc(found & ((1u << lane()) - 1))] = at;
      count += __popc(found);
    }
    __syncwarp();
    return count;
  }

  __device__ int first_of_block(int at) const {
    int word = at / 32;
    unsigned breaks = ~critical.joined[word] & (WARP >> (31 - at % 32));
    while (!breaks) breaks = ~critical.joined[--word];
    return 32 * word + 31 - __clz(breaks);
  }

  __device__ int last_of_block(int at) const {
    int word = at / 32;
    unsigned breaks = ~critical.joined[word] & (~1u << at % 32);
    while (!breaks) breaks = ~critical.joined[++word];
    return 32 * word + __ffs(breaks) - 2;
  }

  __device__ static float score(const Outlook& outlook, float estimate, bool tabu, int number) {
    const float luck = share(outlook.seed, number);
    const bool barred = tabu && estimate >= product(outlook.shortest, NEARLY);
    return estimate + (barred ? product(outlook.makespan, 4 + luck) : product(outlook.noise, luck));
  }

  __device__ float within(const Outlook& outlook, Move move, int number) const {
    const Queues& queues = timing.queues;
    const int task = queues.line[move.source], passed = queues.line[move.target], ahead = move.target > move.source;
    bool barred = false, tabu = false;
    timing.each_neighbour(ahead, task, [&](int other, int) {
      const bool one = queues.done[1 - ahead][other] + queues.time[passed] <= queues.done[1 - ahead][passed];
      barred |= (other == passed) | (one & (queues.done[ahead][passed] + queues.time[other] <= queues.done[ahead][other]));
    });
    if (barred) return infinity();
    const int low = min(move.source, move.target), high = max(move.source, move.target);
    float finish = queues.done[0][queues.line[low - 1]], longest = 0;
    for (int at = low; at <= high; ++at) {
      const int own = queues.line[at == move.target ? move.source : at + 2 * ahead - 1];
      finish = fmaxf(finish, queues.ready[0][own]) + queues.time[own];
      longest = fmaxf(longest, finish + queues.ready[1][own]);
      tabu |= (own != task) & (outlook.until[ahead ? slot(own, task) : slot(task, own)] > outlook.step);
    }
    return score(outlook, fmaxf(longest, finish + queues.done[1][queues.line[high + 1]]), tabu, number);
  }

  __device__ Scored across(const Outlook& outlook, int source, int processor, int number) const {
    const Queues& queues = timing.queues;
    const int task = queues.line[source];
    const float2 past = timing.arrival(0, task, processor);
    const float rest = timing.arrival(1, task, processor).x, time = timing.graph.times[task * M + processor];
    const int queue = queue_of(processor, time);
    int at = queues.begin[queue];
    for (int end = time > 0 ? queues.begin[queue + 1] - 1 : at; at < end;) {
      const int middle = (at + end) >> 1;
      if (queues.done[0][queues.line[middle]] <= past.y) at = middle + 1; else end = middle;
    }
    int before = queues.line[at - 1], place = at;
    float least = infinity();
    for (bool goes_on = before == NONE || queues.done[0][task] + queues.time[before] > queues.done[0][before]; goes_on; ++at) {
      const int next = queues.line[at];
      const float after = time > 0 ? queues.done[1][next] : 0.0f;
      const float estimate = fmaxf(past.x, queues.done[0][before]) + time + fmaxf(rest, after);
      if (estimate < least) least = estimate, place = at;
      before = next, goes_on = after > rest;
    }
    const float plain = score(outlook, least, outlook.until[slot(task, NONE + processor)] > outlook.step, number);
    return {plain + product(outlook.bias, time) - product(outlook.bias, queues.time[task]), number, {source, place - (place > source), processor}};
  }

  __device__ Scored best(const Outlook& outlook) const {
    const Queues& queues = timing.queues;
    const int count = collect(product(outlook.makespan, NEARLY));
    Scored best{infinity(), 0};
    EACH(number, KINDS * count) {
      const int kind = number % KINDS, at = critical.at[number / KINDS], first = first_of_block(at), last = last_of_block(at);
      const bool inner = first < at && at < last;
      const int end = kind % 2 || (!inner && at == last) ? first : last, length = abs(end - at);
      if ((kind && !inner) || length <= (kind >= 2 || (at == last && at == first + 1)) || length > REACH) continue;
      const Move move{kind < 2 ? at : end, kind < 2 ? end : at, queues.processor[queues.line[at]]};
      const float own = within(outlook, move, number);
      if (own < best.score) best = {own, number, move};
    }
    EACH(pair, count * width) {
      const int index = pair / width, choice = pair - index * width, at = critical.at[index], task = queues.line[at];
      const int others = numbers[task] - 1, drawn = choices[task * M + choice];
      if (choice >= others) continue;
      const int processor = drawn == queues.processor[task] ? choices[task * M + others] : drawn;
      const Scored own = across(outlook, at, processor, KINDS * count + index * M + choice);
      if (own.score < best.score) best = own;
    }
    const float least = -warp_max(-best.score);
    const int own = best.score == least ? best.number : 0x7fffffff;
    const int winner = __ffs(__ballot_sync(WARP, own == across_group(own, [](int a, int b) { return min(a, b); }))) - 1;
    const auto shared = [=](int value) { return __shfl_sync(WARP, value, winner); };
    return {least, 0, {shared(best.move.source), shared(best.move.target), shared(best.move.processor)}};
  }

  __device__ void forbid(unsigned short* until, Move move, int expiry) const {
    const Queues& queues = timing.queues;
    const int task = queues.line[move.source], own = queues.processor[task], way = move.target > move.source ? 1 : -1;
    if (own != move.processor) until[slot(task, NONE + own)] = expiry;
    else EACH(count, abs(move.target - move.source)) {
      const int other = queues.line[move.source + way * (count + 1)];
      until[way > 0 ? slot(task, other) : slot(other, task)] = expiry;
    }
    __syncwarp();
  }
};
