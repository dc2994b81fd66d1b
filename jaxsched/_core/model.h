// A problem as the core reads it: `n` tasks, each of which runs in one of `m` modes. A mode is a
// processor, or the processors of a machine that are alike, and with rules also a way to do the task.
// `tables.py` makes the arrays, and owns them.
#pragma once

#include "rules.h"

namespace jaxsched {

// What tasks hold while they run. A unary resource serves one task at a time. A cumulative one has several
// amounts in one word, each with a guard bit above it, which subtracting too much clears.
struct Resources {
    Span<int const> is_exclusive; // `[n]`, whether the task holds its mode's unary resource.
    int words = 0;                // How many cumulative resources a mode draws on.
    Span<Word const> need;        // `[n, ways, words]`.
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
    Span<double const> cores; // `[n, ways]`.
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
    double late_jobs = 0;
    double max_lateness = 0;
    double setup_time = 0;
    double quantile = 0;
    Lists jobs; // The tasks that can end each job. A task that counts on its own is a job too.
    Span<double const> job_weight;      // Of its lateness.
    Span<double const> job_flow_weight; // Of the time from its release to its end.
    Span<Time const> job_due;
    Span<Time const> job_release;
    Span<Time const> due;  // `[n]`, from which each task's finish costs something. It only steers the search.
    Table noise;           // The spread of the logarithm of each run time.
    double deviations = 0; // How many standard deviations the quantile lies above the mean.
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
    bool minds_lateness() const { return tardiness > 0 || late_jobs > 0 || max_lateness > 0; }
    bool is_sum() const { return minds_lateness() || flow_time > 0; }

    int last_of(int job, Span<Time> finish) const {
        int last = jobs[job][0];
        for (int const task : jobs[job]) last = finish[task] > finish[last] ? task : last;
        return last;
    }
};

// A flow shop, in which all jobs go through the same machines. It is empty if the problem is none.
struct Line {
    int stages = 1;
    Span<int const> task; // `[jobs, stages]`.
    Span<int const> job;  // Each one's among the goal's, or `NONE`. It is empty for the makespan.
    bool never_waits = false;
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
    Rules rules;
    Line line;

    Span<Time const> urgency;   // `[n]`, the time after each task that its deadline or its lags ask for.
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
    bool has_rules() const { return MAY_HAVE_RULES && rules.any; }
    bool minds_moves() const { return has_rules() && !rules.old.mode.empty(); }
    // The row of a task's needs.
    Size row(int task, int mode) const {
        return has_rules() ? Size(task) * rules.ways + rules.way[mode] : task;
    }
    // The arcs along which every order runs.
    Graph const& precedence(Direction direction) const {
        return has_rules() ? rules.precedence[direction] : graph[direction];
    }

    // How long an arc's data takes from its neighbour's mode to its task's.
    Time delay(Graph const& along, int arc, int from, int to) const {
        if (!along.has_delays()) return 0;
        int const link = from * modes + to;
        return along.latency[link] + along.data[arc] * along.pace[link];
    }
};

} // namespace jaxsched
