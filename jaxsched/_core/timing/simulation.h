// A plan as it runs, event by event. A task starts once its earliest start has come, its inputs have arrived,
// and the rule of `turns.h` lets it.
#pragma once

#include <tuple>

#include "groups.h"
#include "network.h"

namespace jaxsched::timing {

// A task that has `begun` keeps its start and finish. The others get theirs, or `INFINITE`. Starts are at
// least `spacing` apart, and a task that waits for that already holds its cores.
struct Tasks {
    Span<Time const> time, earliest;
    Span<int const> begun;
    Span<Time> start, finish;
    Time spacing;
};

// The data of an edge arrives after its `delay`, and no sooner than all of its transfers.
struct Edges {
    Span<int const> parent, child;
    Span<Time const> delay;
    Span<Time> arrival;
};

// A transfer leaves `latency` after its parent ends. Each item joins one to an edge that waits for it.
struct Transfers {
    Span<int const> parent, sender, receiver;
    Span<double const> size, latency, limit;
    Span<int const> item_transfer, item_edge;
    Span<Time> end;
};

class Simulation {
  public:
    Simulation(Tasks tasks, Edges edges, Transfers transfers, Span<double const> ports)
        : tasks_(tasks), edges_(edges), transfers_(transfers), network_(ports),
          edges_from_(edges.parent, tasks.time.size()), transfers_from_(transfers.parent, tasks.time.size()),
          items_of_(transfers.item_transfer, transfers.end.size()), waiting_(tasks.time.size()),
          ready_(tasks.earliest.begin(), tasks.earliest.end()) {
        edges.arrival.fill(0);
        for (int const child : edges.child) ++waiting_[child];
        for (int const edge : transfers.item_edge) ++waiting_[edges.child[edge]];
        for (int task = 0; task < tasks.time.size(); ++task) {
            if (tasks.begun[task]) {
                events_.emplace(tasks.finish[task], ENDS, task);
                continue;
            }
            tasks.start[task] = tasks.finish[task] = INFINITE;
            if (waiting_[task] == 0) events_.emplace(ready_[task], ARRIVES, task);
        }
    }

    // Runs to the end. After each moment at which anything happens, it calls `observe` with that and the
    // network.
    template <class Turns, class Observe> void run(Turns& turns, Observe observe) {
        for (Time now = next_moment(); now < INFINITE;) {
            network_.advance(now, [&](int transfer) {
                transfers_.end[transfer] = now;
                for (int const item : items_of_[transfer]) deliver(transfers_.item_edge[item], now);
            });
            while (!events_.empty() && std::get<Time>(events_.top()) <= now) {
                auto const [moment, kind, subject] = events_.top();
                events_.pop();
                if (kind == ENDS) {
                    turns.ends(subject);
                    send_outputs(subject, now);
                } else if (kind == LEAVES) {
                    Path const path{transfers_.sender[subject], transfers_.receiver[subject],
                                    transfers_.limit[subject]};
                    network_.send(path, transfers_.size[subject], subject);
                } else {
                    turns.arrives(subject);
                }
            }
            turns.start([&](int task) {
                tasks_.start[task] = larger(now, next_start_);
                next_start_ = tasks_.start[task] + tasks_.spacing;
                tasks_.finish[task] = tasks_.start[task] + tasks_.time[task];
                events_.emplace(tasks_.finish[task], ENDS, task);
            });
            Time const next = next_moment();
            observe(now, network_);
            now = next;
        }
    }

  private:
    // A task ends, a transfer leaves, or the last thing arrives that a task waits for beside its turn.
    enum Kind { ENDS, LEAVES, ARRIVES };

    Time next_moment() {
        return smaller(events_.empty() ? INFINITE : std::get<Time>(events_.top()), network_.next_end());
    }

    void send_outputs(int task, Time now) {
        for (int const edge : edges_from_[task]) deliver(edge, now + edges_.delay[edge]);
        for (int const transfer : transfers_from_[task])
            events_.emplace(now + transfers_.latency[transfer], LEAVES, transfer);
    }

    void deliver(int edge, Time moment) {
        int const task = edges_.child[edge];
        edges_.arrival[edge] = larger(edges_.arrival[edge], moment);
        ready_[task] = larger(ready_[task], moment);
        if (--waiting_[task] == 0 && !tasks_.begun[task]) events_.emplace(ready_[task], ARRIVES, task);
    }

    Tasks tasks_;
    Edges edges_;
    Transfers transfers_;
    Network network_;
    Groups edges_from_, transfers_from_, items_of_;
    // For each task, how many edges and items it still waits for, and when the others have all come.
    std::vector<int> waiting_;
    std::vector<Time> ready_;
    Time next_start_ = -INFINITE;
    LeastFirst<std::tuple<Time, Kind, int>> events_;
};

} // namespace jaxsched::timing
