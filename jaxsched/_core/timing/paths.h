// Longest paths in a graph without cycles.
#pragma once

#include "groups.h"

namespace jaxsched::timing {

// The `target` starts no sooner than `delay` after the `source` ends.
struct Arcs {
    Span<int const> source, target;
    Span<Time const> delay;
};

// Raises the `[tasks, runs]` starts until all arcs hold, which must run along the order.
inline void longest_paths(Arcs arcs, Span<int const> order, Span<Time const> time, Span<Time> start,
                          Size runs) {
    Groups const arcs_into(arcs.target, order.size());
    for (int const task : order) {
        for (int const arc : arcs_into[task]) {
            Size const from = arcs.source[arc] * runs, to = task * runs;
            Time const delay = arcs.delay[arc];
            for (Size run = 0; run < runs; ++run)
                start[to + run] = larger(start[from + run] + time[from + run] + delay, start[to + run]);
        }
    }
}

} // namespace jaxsched::timing
