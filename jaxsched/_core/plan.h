// A plan is a mode for each task, and an order. Its times and its score follow from these.
#pragma once

#include "model.h"
#include "platform/sort.h"

namespace jaxsched {

// A task with this mode takes the one that is best when its turn comes.
constexpr int FREE = -1;

// Plans rank by their excess over the limits, then by the objective's value, then by their makespan.
struct Score {
    double excess = INFINITE;
    double value = INFINITE;
    Time makespan = INFINITE;

    bool beats(Score const& other) const {
        // Equal bills differ by this much when they are summed in another order.
        constexpr double TIE = 1e-12;
        if (excess != other.excess) return excess < other.excess;
        if (value < other.value * (1 - TIE)) return true;
        return value <= other.value * (1 + TIE) && makespan < other.makespan;
    }
};

// Where and when a task would run, and the task that it would wait for.
struct Slot {
    int mode;
    int cause;
    Time start;
    Time finish;
};

// By how much a plan breaks the rules, as a time, and the task that does so most.
struct Breach {
    Time time = 0;
    Time most = 0;
    int task = NONE;

    void add(Time amount, int culprit) {
        time += amount;
        task = amount > most ? culprit : task;
        most = larger(amount, most);
    }
};

// Copying a plan copies the view. `assign` copies the content.
struct Plan {
    Span<int> mode;
    Span<int> order; // It is topological in the plan's direction.
    Span<int> cause; // The task that each waited for, or `NONE`.
    Span<Time> start;
    Span<Time> finish;
    Direction direction = FORWARD;
    Time makespan = INFINITE; // It includes the tails.
    Time setup_time = 0;
    Breach breach;
    Score score;

    Plan(int tasks, Arena& arena)
        : mode(arena.take<int>(tasks)), order(arena.take<int>(tasks)), cause(arena.take<int>(tasks)),
          start(arena.take<Time>(tasks)), finish(arena.take<Time>(tasks)) {}

    Slot slot(int task) const { return {mode[task], cause[task], start[task], finish[task]}; }

    void assign(Plan const& other) {
        mode.assign(other.mode);
        order.assign(other.order);
        cause.assign(other.cause);
        start.assign(other.start);
        finish.assign(other.finish);
        direction = other.direction;
        makespan = other.makespan;
        setup_time = other.setup_time;
        breach = other.breach;
        score = other.score;
    }

    // Takes the other plan's content if that is better.
    void keep_better(Plan const& other) {
        if (other.score.beats(score)) assign(other);
    }

    // Ties keep their order, so it stays topological even where tasks take no time.
    void sort_by_start(Span<int> scratch) const {
        stable_sort(order, scratch, [this](int one, int other) {
            return start[one] < start[other] || (start[one] == start[other] && finish[one] < finish[other]);
        });
    }

    // Gives the order for the other direction. Placed in it with the same modes, the plan is never longer.
    void turn_round(Span<int> scratch) {
        reverse(order);
        stable_sort(order, scratch, [this](int one, int other) {
            return finish[one] > finish[other] || (finish[one] == finish[other] && start[one] > start[other]);
        });
        direction = opposite(direction);
    }
};

// Sorts a plan by its starts wherever it is then placed no worse, since moves go by nearness in the order.
inline void put_in_order(Model const& model, Plan const& plan, Span<int> scratch) {
    if (!model.has_rules()) return plan.sort_by_start(scratch);
    Rules const& rules = model.rules;
    if (rules.patience > 0 || rules.has_one_order || (plan.breach.time > 0 && !rules.fixed.empty())) return;
    // A task may start with the one that it follows, and end sooner.
    stable_sort(plan.order, scratch,
                [&plan](int one, int other) { return plan.start[one] < plan.start[other]; });
}

} // namespace jaxsched
