// Heads for the lower bound: the time that must pass before each task on each processor, in any schedule. An
// input is made on the same processor, or comes from the best other one by the best link. `_bounds/paths.py`
// also calls this on the reversed graph, for the tails.

#include <algorithm>

#include "platform/arguments.h"
#include "timing/groups.h"

namespace jaxsched {
namespace {

// A parent as one processor sees it: when its data could come from elsewhere, and when it could run here.
struct Input {
    Time remote, start, time;
};

// The two soonest finishes of a task on any processors.
struct Soonest {
    Time first = INFINITE, second = INFINITE;

    void offer(Time finish) {
        second = smaller(second, larger(first, finish));
        first = smaller(first, finish);
    }

    Time apart_from(Time finish) const { return finish == first ? second : first; }
};

// The soonest that all inputs can be on a processor that runs one task at a time. The parents whose data
// would come too late must run there. They are the first few by falling remote arrival, so each such split is
// tried.
Time joined_in_turn(std::vector<Input>& inputs) {
    std::sort(inputs.begin(), inputs.end(),
              [](Input const& a, Input const& b) { return a.remote > b.remote; });
    Time best = inputs[0].remote, first_start = INFINITE, work = 0, local = 0;
    for (std::size_t at = 0; at < inputs.size() && local < best; ++at) {
        first_start = smaller(first_start, inputs[at].start);
        work += inputs[at].time;
        local = larger(local, larger(first_start + work, inputs[at].start + inputs[at].time));
        best = smaller(best, at + 1 < inputs.size() ? larger(local, inputs[at + 1].remote) : local);
    }
    return best;
}

// The soonest that all inputs can be on a processor that may run many tasks at once.
Time joined_side_by_side(std::vector<Input> const& inputs) {
    Time all = 0;
    for (Input const& input : inputs) all = larger(all, smaller(input.remote, input.start + input.time));
    return all;
}

// The tables are `[tasks, processors]`. `always` comes with the earliest starts, which are then raised.
void raise_heads(Arguments const& given) {
    Span<Time const> const latency = given.array<Time const>("latency");
    Span<double const> const data = given.array<double const>("data");
    Size const tasks = given.array<int const>("order").size(), processors = latency.size();
    Span<double const> const slowness = given.array<double const>("slowness", processors);
    Span<Time const> const times = given.array<Time const>("times", tasks * processors);
    Span<Time> const always = given.array<Time>("always", times.size());
    Span<Time> const outermost = given.array<Time>("outermost", times.size());
    Span<int const> const source = given.indices("source", data.size(), tasks);
    timing::Groups const edges_into(given.indices("target", data.size(), tasks), tasks);
    bool const side_by_side = given.number<int const>("side_by_side");

    std::vector<Soonest> soonest(tasks);
    std::vector<Input> inputs;
    for (int const task : given.indices("order", tasks, tasks)) {
        for (Size processor = 0; processor < processors; ++processor) {
            Time all_remote = 0;
            inputs.clear();
            for (int const edge : edges_into[task]) {
                Size const cell = source[edge] * processors + processor;
                Time const made = soonest[source[edge]].apart_from(always[cell] + times[cell]);
                inputs.push_back({made + latency[processor] + data[edge] * slowness[processor], always[cell],
                                  times[cell]});
                // A parent that takes no time occupies nothing, and so may be local even to the first task.
                if (times[cell] > 0) all_remote = larger(all_remote, inputs.back().remote);
            }
            Size const cell = task * processors + processor;
            if (!inputs.empty())
                always[cell] =
                    larger(always[cell], side_by_side ? joined_side_by_side(inputs) : joined_in_turn(inputs));
            outermost[cell] = larger(always[cell], all_remote);
            soonest[task].offer(always[cell] + times[cell]);
        }
    }
}

} // namespace

JAXSCHED_EXPORT void jaxsched_heads(Arguments* given) {
    given->guard([&] { raise_heads(*given); });
}

} // namespace jaxsched
