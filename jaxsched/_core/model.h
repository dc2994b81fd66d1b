// A problem as the core reads it: `n` tasks, each of which runs in one of `m` modes. Today a mode is a
// processor, or the processors of a machine that are alike. `tables.py` makes the arrays, and owns them.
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

// What tasks hold while they run. A unary resource serves one task at a time. A cumulative one has several
// amounts in one word, each with a guard bit above it, which subtracting too much clears.
struct Resources {
    Span<int const> is_exclusive; // `[n]`, whether the task holds its mode's unary resource.
    int words = 0;                // How many cumulative resources a mode draws on.
    Span<Word const> need;        // `[n, words]`.
    Span<double const> share;     // `[n]`, the most that each task holds of any capacity.
    Span<Word const> guard;       // `[words]`.
    Span<int const> profile;      // `[m, words]`, which one that is.
    Span<Word const> capacity;    // Each profile's, with its guards.
    Span<Word const> limited;     // Each profile's mask of the amounts that have a limit.
    Span<int const> running_mode; // Tasks that began earlier, and are booked first.
    Span<Time const> running_until;
    Span<Word const> running_need;
    int gaps = 1;        // How many of a unary resource's latest gaps are looked at.
    int stretches = 1;   // The same for the stretches of a profile.
    int grid_length = 0; // If all times are small and whole, no plan is longer than this; else 0.
};

// What tasks send through the ports of the `k` machines. It is all empty without ports.
struct Transfers {
    Span<int const> offsets; // `[n + 1]`, where each task's items begin.
    Span<int const> child;   // The task that each item is for.
    Span<int const> parcel;  // Items of one parcel go to a machine only once.
    Span<double const> size;
    Span<Time const> pace; // `[k]`, each port's time for a unit of data.

    Range items(int task) const { return {offsets[task], offsets[task + 1]}; }
};

// The fields of a `Problem` that have these names.
struct Tariff {
    Span<double const> cores;
    Span<double const> price;
    Span<double const> power;
    Span<double const> rent;
    Span<Time const> billing_period;
    Span<double const> idle_power;
    Span<double const> transfer_price; // It is empty if no transfer costs money.
    bool has_rent = false;
};

// The objective, as a weight for each measure, and the limits.
struct Goal {
    double makespan = 0;
    double cost = 0;
    double energy = 0;
    double tardiness = 0;
    double flow_time = 0;
    double quantile = 0;
    Span<double const> weight; // `[n]`, of each task in the tardiness and the flow time.
    Span<Time const> due;      // `[n]`, from which tardiness counts.
    Span<Time const> released; // `[n]`, from which flow time counts.
    Table noise;               // The spread of the logarithm of each run time.
    double deviations = 0;     // How many standard deviations the quantile lies above the mean.
    int samples = 0;
    bool rewards_waiting = false; // Whether saving rent is worth a longer plan.

    Span<Time const> deadline; // `[n]`; it is empty if no task has one.
    double budget = INFINITE;
    double least = 0;       // No value is lower.
    Time time_scale = 1;    // A typical makespan, by which lateness is measured.
    double money_scale = 1; // A typical cost, by which overspending is measured.

    bool is_bill() const { return cost > 0 || energy > 0; }
    bool minds_money() const { return cost > 0 || budget < INFINITE; }
    bool minds_bills() const { return minds_money() || energy > 0; }
    bool is_sum() const { return tardiness > 0 || flow_time > 0; }
};

struct Model {
    int tasks = 0;
    int modes = 0;
    int machines = 0;
    Span<Time const> times;       // `[n, m]`; infinite where the task cannot run.
    Span<int const> choice_first; // `[n]`, where the modes that each task can take begin in `choice`.
    Span<int const> choice_count;
    Span<int const> choice;
    Span<int const> machine;   // `[m]`.
    Span<int const> order;     // `[n]`, a topological one.
    Span<double const> prices; // `[m]`, of the lower bound; it is empty unless the tasks are independent.
    Graph graph[2];
    Resources resources;
    Transfers transfers;
    Tariff tariff;
    Goal goal;

    Span<Time const> mean_time; // `[n]`, over each task's modes.
    Time mean_latency = 0;
    Time mean_pace = 0;
    Time typical_time = 0; // The mean of `mean_time`.
    Time typical_delay = 0;
    Time least_load = 0; // Each mode's work, if all tasks ran at their fastest and were evenly spread.
    Time horizon = 0;    // No feasible plan is this long. It is the latency of a missing link.

    Time time(int task, int mode) const { return times[Size(task) * modes + mode]; }
    bool allows(int task, int mode) const { return time(task, mode) < INFINITE; }
    Span<int const> choices(int task) const { return choice.slice(choice_first[task], choice_count[task]); }
    bool has_ports() const { return !transfers.offsets.empty(); }

    // How long an arc's data takes from its neighbour's mode to its task's.
    Time delay(Graph const& along, int arc, int from, int to) const {
        if (!along.has_delays()) return 0;
        int const link = from * modes + to;
        return along.latency[link] + along.data[arc] * along.pace[link];
    }
};

} // namespace jaxsched
