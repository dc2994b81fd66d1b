// Moves a task along a plan's order, and takes along the relatives that lie between.
#pragma once

#include "../plan.h"

namespace jaxsched {

class Shifter {
  public:
    Shifter(Model const& model, Arena& arena)
        : model_(model), marked_(arena.take<int>(model.tasks)), taken_(arena.take<int>(model.tasks)) {}

    // It must be called before the first shift.
    void clear() const { marked_.fill(false); }

    void operator()(Plan const& plan, int from, int to) const {
        int const step = to < from ? -1 : 1;
        Graph const& graph = model_.precedence(step > 0 ? plan.direction : opposite(plan.direction));
        int write = from;
        int taken = 0;
        for (int turn = from; turn != to + step; turn += step) {
            int const task = plan.order[turn];
            bool goes = turn == from;
            for (int const arc : graph.arcs(task)) goes |= marked_[graph.neighbour[arc]] != 0;
            marked_[task] = goes;
            (goes ? taken_[taken++] : plan.order[write]) = task;
            write += goes ? 0 : step;
        }
        for (int const task : taken_.slice(0, taken)) {
            marked_[plan.order[write] = task] = false;
            write += step;
        }
    }

    bool is_parent(Plan const& plan, int parent, int task) const {
        Graph const& graph = model_.precedence(plan.direction);
        bool found = false;
        for (int const arc : graph.arcs(task)) found |= graph.neighbour[arc] == parent;
        return found;
    }

  private:
    Model const& model_;
    Span<int> marked_;
    Span<int> taken_;
};

} // namespace jaxsched
