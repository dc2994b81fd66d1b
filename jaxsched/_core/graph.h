// Tables by task and mode, and the arcs between tasks.
#pragma once

#include "platform/basics.h"

namespace jaxsched {

enum Direction : int { FORWARD = 0, BACKWARD = 1 };

inline Direction opposite(Direction direction) { return direction == FORWARD ? BACKWARD : FORWARD; }

// `[n, m]` numbers. A step of 0 repeats one row or one column.
struct Table {
    Span<double const> values;
    Size task_step = 0;
    Size mode_step = 0;

    double operator()(int task, int mode) const { return values[task * task_step + mode * mode_step]; }
};

// The precedences in one direction of time. Going backward, a task waits for its children.
struct Graph {
    Span<int const> offsets;   // `[n + 1]`, where each task's arcs begin.
    Span<int const> neighbour; // The task that each arc waits for.
    Span<double const> data;   // What each arc carries.
    Span<Time const> latency;  // `[m, m]`, from the neighbour's mode; empty if no arc takes time.
    Span<Time const> pace;     // `[m, m]`, the time for a unit of data.
    Table head;                // The soonest start.
    Table tail;                // The time that must follow the finish.

    Range arcs(int task) const { return {offsets[task], offsets[task + 1]}; }
    bool has_delays() const { return !latency.empty(); }
};

// A list of numbers for each of some keys.
struct Lists {
    Span<int const> offsets;
    Span<int const> items;

    Span<int const> operator[](Size key) const {
        return items.slice(offsets[key], offsets[key + 1] - offsets[key]);
    }
    int size() const { return larger(int(offsets.size()) - 1, 0); }
};

} // namespace jaxsched
