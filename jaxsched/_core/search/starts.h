// List schedules, from which every search starts.
#pragma once

#include "../score.h"
#include "context.h"

namespace jaxsched {

class Starts {
  public:
    Starts(Model const& model, Arena& arena)
        : model_(model), rank_(arena.take<Time>(model.tasks)), scratch_(arena.take<int>(model.tasks)) {}

    // Frees all tasks, and orders them by the longest path that follows each, in mean times and delays.
    // `length(task)` is a task's own part of a path, and `urgency(task)` the least that follows it.
    template <class Length, class Urgency>
    void rank(Plan& plan, Direction direction, double transfers, Length length, Urgency urgency) {
        Graph const& onward = model_.graph[opposite(direction)];
        plan.direction = direction;
        plan.mode.fill(FREE);
        plan.order.assign(model_.order);
        if (direction == BACKWARD) reverse(plan.order);
        for (int turn = model_.tasks - 1; turn >= 0; --turn) {
            int const task = plan.order[turn];
            Time longest = urgency(task);
            for (int const arc : onward.arcs(task)) {
                Time const delay = model_.mean_latency + onward.data[arc] * model_.mean_pace;
                longest = larger(longest, rank_[onward.neighbour[arc]] + transfers * delay);
            }
            Time const own = length(task);
            rank_[task] = longest + own;
            Graph const& lagged = model_.rules.precedence[opposite(direction)];
            for (int const arc :
                 model_.has_rules() && direction == FORWARD ? lagged.arcs(task) : Range{0, 0}) {
                Time const lead = larger(lagged.data[arc] + own - model_.mean_time[task], 0.0);
                rank_[task] = larger(rank_[task], rank_[lagged.neighbour[arc]] + lead);
            }
        }
        stable_sort(plan.order, scratch_, [this](int one, int other) { return rank_[one] > rank_[other]; });
    }

    template <class Length> void rank(Plan& plan, Direction direction, double transfers, Length length) {
        rank(plan, direction, transfers, length, [](int) { return 0.0; });
    }

    // The order of HEFT (Topcuoglu, Hariri and Wu, 2002).
    void rank_as_heft(Plan& plan) {
        rank(
            plan, FORWARD, 1, [this](int task) { return model_.mean_time[task]; },
            [this](int task) { return model_.urgency[task]; });
    }

    // Follows the order that holds little on disk. A task may lead it by so many turns, the more the higher
    // its rank is.
    void rank_by_thrift(Plan& plan, double lead) {
        Time highest = 1e-300;
        for (Time const rank : rank_) highest = larger(rank, highest);
        for (int const task : dealt(model_.tasks))
            rank_[task] = model_.rules.storage.thrift[task] - lead * rank_[task] / highest;
        sort_forward(plan);
    }

    // The modes and the order that a run has followed so far.
    void take_old_plan(Plan& plan) {
        OldPlan const& old = model_.rules.old;
        for (int const task : dealt(model_.tasks)) {
            bool const stays = old.mode[task] != NONE && model_.allows(task, old.mode[task]);
            plan.mode[task] = stays ? old.mode[task] : FREE;
            rank_[task] = old.start[task];
        }
        sort_forward(plan);
    }

    // Places a ranked plan in both directions by turns, which closes gaps, and leaves it forward.
    void justify(Decoder& decoder, Plan& plan, double bias, int free_passes) {
        for (int pass = 0;; ++pass) {
            if (pass < free_passes) plan.mode.fill(FREE);
            decoder.place(model_, plan, Preference{bias});
            if (pass >= free_passes && plan.direction == FORWARD) break;
            plan.turn_round(scratch_);
        }
        plan.sort_by_start(scratch_);
        plan.score = score_of_length(model_, plan.makespan);
    }

  private:
    // Sorts a topological order by rising `rank_`, as far as the precedences allow.
    void sort_forward(Plan& plan) {
        Lanes::join();
        Graph const& graph = model_.precedence(FORWARD);
        for (int const task : plan.order)
            for (int const arc : graph.arcs(task))
                rank_[task] = larger(rank_[task], rank_[graph.neighbour[arc]]);
        stable_sort(plan.order, scratch_, [this](int one, int other) { return rank_[one] < rank_[other]; });
    }

    Model const& model_;
    Span<Time> rank_;
    Span<int> scratch_;
};

} // namespace jaxsched
