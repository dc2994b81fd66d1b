// Orders in which the tasks of a job, or those that greatest lags tie together, stand side by side.
#pragma once

#include "plan.h"

namespace jaxsched {

class Groups {
  public:
    Groups(Model const& model, Arena& arena)
        : rank_(arena.take<int>(model.rules.group.size())), key_(arena.take<int>(rank_.size())),
          scratch_(arena.take<int>(rank_.size())) {}

    // Takes each task to the first of its group, as far as its predecessors let it.
    void gather(Rules const& rules, Plan const& plan) const {
        Graph const& graph = rules.precedence[FORWARD];
        rank_.fill(NONE);
        int count = 0;
        for (int const task : plan.order) {
            int& rank = rank_[rules.group[task]];
            rank = rank == NONE ? count++ : rank;
            key_[task] = rank;
            for (int const arc : graph.arcs(task))
                key_[task] = larger(key_[task], key_[graph.neighbour[arc]]);
        }
        stable_sort(plan.order, scratch_, [this](int one, int other) { return key_[one] < key_[other]; });
    }

    // The place of a task's group among all, when they were last gathered.
    int rank(Rules const& rules, int task) const { return rank_[rules.group[task]]; }

  private:
    Span<int> rank_;
    Span<int> key_;
    Span<int> scratch_;
};

} // namespace jaxsched
