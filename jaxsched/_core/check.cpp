// The two loops of the checker, `_model/check.py`, that NumPy cannot do at once. They share no logic with the
// searches or the simulation, whose results they judge.

#include "check/flows.h"
#include "check/usage.h"
#include "platform/arguments.h"

namespace jaxsched::check {

JAXSCHED_EXPORT void jaxsched_flow_ends(Arguments* given) {
    given->guard([&] {
        Span<Time> const ends = given->array<Time>("ends");
        Span<double const> const ports = given->array<double const>("ports");
        Size const count = ends.size(), machines = ports.size() / 2;
        Flows const flows{given->array<Time const>("leaves", count),
                          given->array<double const>("size", count),
                          given->array<double const>("limit", count), given->indices("up", count, machines),
                          given->indices("down", count, ports.size(), int(machines))};
        flow_ends(flows, ports, ends);
    });
}

JAXSCHED_EXPORT void jaxsched_held_at_starts(Arguments* given) {
    given->guard([&] {
        Span<double> const held = given->array<double>("held");
        Size const count = held.size(), few = given->array<int>("beside").size() / larger(count, Size(1));
        Users const users{given->array<int const>("holder", count), given->array<Time const>("start", count),
                          given->array<Time const>("gone", count), given->array<double const>("need", count)};
        held_at_starts(users, held, given->array<int>("beside", count * few), few);
    });
}

} // namespace jaxsched::check
