// The rules of shops and projects, as the core reads them. `rule_tables.py` makes the arrays.
//
// A task has `ways` ways to be done, and a mode is a site together with one of them. A holder is a site, a
// machine's part of a resource, or a pool.
#pragma once

#include "graph.h"

namespace jaxsched {

// A kernel for problems without rules leaves their code out.
#ifdef WITH_RULES
constexpr bool MAY_HAVE_RULES = WITH_RULES;
#else
constexpr bool MAY_HAVE_RULES = true;
#endif

// The lags that end at each task, or those that begin there. The later point lies at least `length` after the
// earlier one.
struct Lags {
    Span<int const> offsets;
    Span<int const> other;
    Span<int const> own_point; // 1 for the finish, and 0 for the start.
    Span<int const> other_point;
    Span<Time const> length;

    Range arcs(int task) const { return {offsets[task], offsets[task + 1]}; }
};

// The holders that serve one task at a time.
struct Machines {
    Lists held;              // `[n, m]`, those that a task holds in a mode.
    Span<int const> room;    // Where each one's bookings begin.
    Span<Time const> opens;  // When it is available.
    Span<int const> appends; // Whether a task must follow all that were placed before it, but for fixed ones.
    Span<int const> in_order; // Whether it takes the jobs in the common order.
    Span<int const> table;    // Which table of setups it has, or `NONE`.
    Span<int const> family;   // `[n]`; the last is that of tasks without setups.
    Span<Time const> setups;  // `[tables, families + 1, families]`; the last row is for a first task.
    int families = 0;

    Time setup(int machine, int before, int task) const {
        if (table[machine] == NONE) return 0;
        Size const row = Size(table[machine]) * (families + 1) + (before == NONE ? families : family[before]);
        return setups[row * families + family[task]];
    }
};

// The times at which each holder is closed, which lie apart and in order.
struct Calendars {
    Lists followed; // `[n, m]`, the holders whose closures stop a task in a mode.
    Span<int const> offsets;
    Span<Time const> from;
    Span<Time const> until;
    Span<int const> pauses; // `[n]`.
    Time tick = 0;          // The least by which a start is put off.
};

// The parts of cumulative resources that are away for a while, by rising `from`.
struct Absences {
    Span<Time const> from;
    Span<Time const> until;
    Span<int const> profile;
    Span<Word const> amount;
};

// What is used up. Amounts are whole.
struct Stocks {
    Span<double const> stock;  // `[q]`.
    Span<double const> use;    // `[n, ways, q]`.
    Span<double const> least;  // `[n, q]`, over each task's modes.
    Span<double const> weight; // `[q]`, the time of excess that a unit too many counts as.
};

// What tasks keep on disks, in whole amounts. It is all empty if no disk can fill up.
struct Storage {
    Span<double const> keeps;     // `[n]`.
    Span<int const> disk;         // `[m]`.
    Span<double const> capacity;  // Each disk's; 0 is no limit.
    Span<int const> first_change; // Where each one's changes begin, among so many `changes` in all.
    int changes = 0;
    Span<Time const> read_until; // `[n]`, by tasks that have begun, to which no arc leads.
    Span<int const> thrift;      // `[n]`, each task's turn in an order that holds little.
    Time weight = 0;             // The time of excess that a unit too many counts as.

    bool binds(int task, int mode) const {
        return !keeps.empty() && keeps[task] > 0 && capacity[disk[mode]] > 0;
    }
};

// The plan that a run has followed so far. It is all empty if moving a task costs nothing.
struct OldPlan {
    double move_cost = 0;
    Span<int const> mode; // `[n]`; `NONE` for a task whose place does not count.
    Span<Time const> start;
    Span<Time const> finish;
    Span<int const> first_of_machine; // `[k]`, how many tasks the machines before it had.
};

// A fixed task is booked before all others. One that has begun also keeps its finish, and breaks no rule.
enum Standing : int { MOVABLE, FIXED, BEGUN };

struct Rules {
    bool any = false;
    int ways = 1;
    Span<int const> way; // `[m]`.
    Graph precedence[2]; // The edges, and the pairs that lags put in order. `data` is the least from start to
                         // start.
    Lags lags[2];        // Into each task, and out of it.
    int patience = 0;    // Greatest lags may have each task placed again this often on average.
    Machines machines;
    Calendars calendars;
    Absences absences;
    Stocks stocks;
    Storage storage;
    OldPlan old;
    Span<int const> standing;      // `[n]`.
    Span<int const> fixed;         // The tasks that are not movable.
    Span<Time const> latest_start; // `[n]`.
    Span<int const> group;         // `[n]`, the first of the tasks that belong together.
    bool has_one_order = false;    // Whether groups are jobs that some machines take in one order.
    bool is_reversible = false;    // Whether a plan may also be placed from its end.
};

} // namespace jaxsched
