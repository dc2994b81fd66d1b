// How many tasks a plan has moved since the old one. `_timing/moved.py` says which.
#pragma once

#include "plan.h"

namespace jaxsched {

class MoveCounter {
  public:
    MoveCounter(Model const& model, Arena& arena)
        : by_start_(arena.take<int>(model.rules.old.mode.size())),
          scratch_(arena.take<int>(by_start_.size())), latest_(arena.take<Time>(by_start_.size())),
          size_(arena.take<int>(model.rules.old.first_of_machine.size())) {}

    // Those on another machine or in another way, and on each machine the fewest without which no task starts
    // after one that it used to precede.
    int operator()(Model const& model, Plan const& plan) const {
        OldPlan const& old = model.rules.old;
        by_start_.assign(plan.order);
        stable_sort(by_start_, scratch_, [&](int one, int other) {
            return plan.start[one] < plan.start[other] ||
                   (plan.start[one] == plan.start[other] && old.start[one] < old.start[other]);
        });
        size_.fill(0);
        int moved = 0;
        for (int const task : by_start_) {
            int const was = old.mode[task];
            if (was == NONE) continue;
            int const machine = model.machine[plan.mode[task]];
            if (machine != model.machine[was] || model.rules.way[plan.mode[task]] != model.rules.way[was])
                ++moved;
            else if (old.finish[task] > old.start[task])
                moved += displaces(old, machine, task);
        }
        return moved;
    }

  private:
    // For each count of tasks that can stay, `latest_` has the least that their latest old start can be.
    bool displaces(OldPlan const& old, int machine, int task) const {
        Span<Time> const latest = latest_.slice(old.first_of_machine[machine], size_[machine] + 1);
        int at = size_[machine];
        while (at > 0 && latest[at - 1] >= old.finish[task]) --at;
        bool const is_displaced = at < size_[machine];
        size_[machine] += !is_displaced;
        for (; at > 0 && latest[at - 1] > old.start[task]; --at) latest[at] = latest[at - 1];
        latest[at] = old.start[task];
        return is_displaced;
    }

    Span<int> by_start_;
    Span<int> scratch_;
    Span<Time> latest_;
    Span<int> size_;
};

} // namespace jaxsched
