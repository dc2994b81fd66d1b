// The exact times of a given plan, on the host. `_timing/` calls these functions, and explains their arrays.

#include "platform/arguments.h"
#include "timing/cores.h"
#include "timing/paths.h"
#include "timing/simulation.h"
#include "timing/turns.h"

namespace jaxsched::timing {
namespace {

Tasks tasks_in(Arguments const& given) {
    Size const count = given.array<Time const>("time").size();
    return {given.array<Time const>("time"),        given.array<Time const>("earliest", count),
            given.array<int const>("begun", count), given.array<Time>("start", count),
            given.array<Time>("finish", count),     given.number<Time const>("spacing")};
}

Edges edges_in(Arguments const& given, Size tasks) {
    Size const count = given.array<Time const>("delay").size();
    return {given.indices("parent", count, tasks), given.indices("child", count, tasks),
            given.array<Time const>("delay"), given.array<Time>("arrival", count)};
}

Transfers transfers_in(Arguments const& given, Size tasks, Size edges, Size machines) {
    Size const count = given.array<Time>("end").size(), items = given.array<int const>("item_edge").size();
    return {given.indices("transfer_parent", count, tasks),
            given.indices("sender", count, machines),
            given.indices("receiver", count, 2 * machines, int(machines)),
            given.array<double const>("size", count),
            given.array<double const>("latency", count),
            given.array<double const>("limit", count),
            given.indices("item_transfer", items, count),
            given.indices("item_edge", items, edges),
            given.array<Time>("end")};
}

Draws draws_in(Arguments const& given, Size tasks) {
    Span<int const> const capacity = given.array<int const>("capacity");
    Size const width = given.array<int const>("holder").size() / larger(tasks, Size(1));
    return {given.indices("holder", tasks * width, capacity.size()),
            given.array<int const>("amount", tasks * width), width, capacity};
}

// A table of results, whose length is not known beforehand. One without any room is not wanted.
template <class T> class Rows {
  public:
    Rows(Arguments const& given, char const* name, char const* count, Size width)
        : name_(name), cells_(given.array<T>(name)), count_(given.number<int>(count) = 0), width_(width) {}

    bool is_wanted() const { return !cells_.empty(); }

    Span<T> next() {
        Arguments::require((count_ + 1) * width_ <= cells_.size(), name_, "is too short");
        return cells_.slice(count_++ * width_, width_);
    }

  private:
    char const* name_;
    Span<T> cells_;
    int& count_;
    Size width_;
};

void simulate(Arguments const& given) {
    Tasks const tasks = tasks_in(given);
    Size const count = tasks.time.size();
    Edges const edges = edges_in(given, count);
    Draws const draws = draws_in(given, count);
    Span<double const> const ports = given.array<double const>("ports");
    Span<int const> const order = given.indices("order", given.array<int const>("order").size(), count);
    Simulation simulation(tasks, edges, transfers_in(given, count, edges.delay.size(), ports.size() / 2),
                          ports);

    Rows<double> loads(given, "loads", "load_count", 1 + ports.size());
    auto const note_loads = [&](Time now, Network const& network) {
        if (!loads.is_wanted()) return;
        Span<double> const row = loads.next();
        row[0] = now;
        for (int port = 0; port < ports.size(); ++port) row[1 + port] = network.load(port);
    };
    Rows<int> handovers(given, "handovers", "handover_count", 3);
    if (int const sites = given.number<int const>("first_ready_sites"); sites > 0) {
        FirstReady turns(draws, tasks.begun, order, given.indices("processor", count, sites), sites);
        simulation.run(turns, note_loads);
        return;
    }
    InOrder turns(draws, tasks.begun, order);
    simulation.run(turns, note_loads);
    if (!handovers.is_wanted()) return;
    for (Handover const& handover : turns.handovers()) {
        Span<int> const row = handovers.next();
        row[0] = handover.giver;
        row[1] = handover.taker;
        row[2] = handover.holder;
    }
}

void raise_starts(Arguments const& given) {
    Size const tasks = given.array<int const>("order").size(),
               count = given.array<Time const>("delay").size();
    Size const runs = given.array<Time>("start").size() / larger(tasks, Size(1));
    Arcs const arcs{given.indices("source", count, tasks), given.indices("target", count, tasks),
                    given.array<Time const>("delay")};
    longest_paths(arcs, given.indices("order", tasks, tasks), given.array<Time const>("time", tasks * runs),
                  given.array<Time>("start", tasks * runs), runs);
}

void hand_out_cores(Arguments const& given) {
    Span<Time const> const start = given.array<Time const>("start");
    Span<Time const> const busy_until = given.array<Time const>("busy_until");
    Size const tasks = start.size(), processors = busy_until.size();
    Span<Time const> const finish = given.array<Time const>("finish", tasks);
    Span<int const> const named = given.indices("processor", tasks, processors);
    Span<int> const held = given.array<int>("held"), count = given.array<int>("count", tasks);
    Span<int const> const first = given.indices("first", tasks, held.size());
    Cores cores(given.indices("site", processors, processors), busy_until);
    for (int const task : given.indices("order", tasks, tasks)) {
        Arguments::require(0 <= count[task] && count[task] <= held.size() - first[task], "count",
                           "is too large");
        count[task] =
            cores.take(named[task], start[task], finish[task], held.slice(first[task], count[task]));
    }
}

} // namespace

JAXSCHED_EXPORT void jaxsched_simulate(Arguments* given) {
    given->guard([&] { simulate(*given); });
}

JAXSCHED_EXPORT void jaxsched_longest_paths(Arguments* given) {
    given->guard([&] { raise_starts(*given); });
}

JAXSCHED_EXPORT void jaxsched_hand_out_cores(Arguments* given) {
    given->guard([&] { hand_out_cores(*given); });
}

} // namespace jaxsched::timing
