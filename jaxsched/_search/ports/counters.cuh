// An estimate of a plan under sharing: each port counts up the work that it is given. Twin of counters.py.
//
// Each lane estimates a plan of its own, so every array has a column for each lane.
#pragma once
#include "_backend/kernels.cuh"

struct Tables {
  const float *times, *earliest;
  const float2* links;
  const int* machine;
  const float* pace;
  const int *arcs, *neighbour, *offsets, *child;
  const float* size;
  const int *parcel, *holder, *take;
  const float* units;
  int tasks, sites;
};

struct Lines {
  float start[N][32], units[UNITS][32], up[MACHINES][32], down[MACHINES][32];
  int served[MACHINES][32];
  unsigned short site[N][32];
};

struct Shift {
  int source, target;

  __device__ int origin(int place) const {
    return place == target ? source : place + (source <= place && place < target) - (target < place && place <= source);
  }
};

struct Counters {
  const Tables& tables;
  Lines& lines;
  const int own;

  __device__ float occupy(int task, int site, float ready, float time) const {
    if (!(time > 0)) return ready;
    const int *holder = tables.holder + site * RESOURCES, *take = tables.take + (size_t(task) * SITES + site) * RESOURCES;
    EACH_OF(at, RESOURCES) if (take[at]) ready = fmaxf(lines.units[holder[at] + take[at] - 1][own], ready);
    const float finish = ready + time;
    EACH_OF(resource, RESOURCES) if (const int count = take[resource]) {
      int at = holder[resource];
      for (float later; finish < infinity() && (later = lines.units[at + count][own]) < finish; ++at)
        if (later > ready) lines.units[at][own] = later;
      for (const int end = at + count; at < end; ++at) lines.units[at][own] = finish;
    }
    return ready;
  }

  // The item's size, unless it stays on the machine or is already on its way.
  __device__ float new_size(int item, int machine, int there, int mark) const {
    const bool is_new = there != machine && lines.served[there][own] != mark;
    lines.served[there][own] = mark;
    return is_new ? tables.size[item] : 0.0f;
  }

  __device__ void send(int task, int here, float finish) const {
    const int machine = tables.machine[here], first = tables.offsets[task], end = tables.offsets[task + 1];
    float total = 0, up = lines.up[machine][own];
    for (int item = first; item < end; ++item)
      total += new_size(item, machine, tables.machine[lines.site[tables.child[item]][own]], 2 * tables.parcel[item]);
    if (total > 0) lines.up[machine][own] = up = fmaxf(up, finish) + product(total, tables.pace[machine]);
    for (int item = first; item < end; ++item) {
      const int child = tables.child[item], site = lines.site[child][own], there = tables.machine[site];
      const float size = new_size(item, machine, there, 2 * tables.parcel[item] + 1), whole = tables.size[item];
      const float2 link = tables.links[here * SITES + site];
      float down = lines.down[there][own], arrives = finish + (link.x + product(whole, link.y));
      if (size > 0) lines.down[there][own] = down = fmaxf(down, finish) + product(size, tables.pace[there]);
      if (there != machine && whole > 0) arrives = fmaxf(fmaxf(up, down) + link.x, arrives);
      lines.start[child][own] = fmaxf(arrives, lines.start[child][own]);
    }
  }

  // The score of the lane's own sites. It leaves the starts in its line.
  __device__ float estimate(const int* order, Shift shift) const {
    for (int task = 0; task < tables.tasks; ++task) lines.start[task][own] = 0;
    for (int at = 0; at < UNITS; ++at) lines.units[at][own] = tables.units[at];
    for (int at = 0; at < MACHINES; ++at) lines.up[at][own] = lines.down[at][own] = 0, lines.served[at][own] = -1;
    float makespan = 0, total = 0;
    for (int turn = 0; turn < tables.tasks; ++turn) {
      const int task = order[shift.origin(turn)], here = lines.site[task][own];
      const float time = tables.times[task * SITES + here];
      const float start = occupy(task, here, fmaxf(lines.start[task][own], tables.earliest[task * SITES + here]), time);
      const float finish = start + time;
      lines.start[task][own] = start;
      send(task, here, finish);
      makespan = fmaxf(finish, makespan), total += finish;
    }
    return product(makespan, float(2 * tables.tasks)) + total;
  }
};
