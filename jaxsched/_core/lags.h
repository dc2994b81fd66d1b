// Lags in one pass of the decoder. A placed task holds up those that follow it. Where the later task of a lag
// has been placed too soon, it is pushed, and the decoder goes back to it.
#pragma once

#include "plan.h"

namespace jaxsched {

class LagKeeper {
  public:
    LagKeeper(Model const& model, Arena& arena)
        : tasks_(arena.take<State>(model.rules.lags[FORWARD].other.empty() ? 0 : model.tasks)) {}

    void clear() { tasks_.fill({{0, 0}, NONE, UNPLACED}); }
    void place(int task, int turn) const {
        if (!tasks_.empty()) tasks_[task].turn = turn;
    }
    void cancel(int task) const { tasks_[task].turn = UNPLACED; }

    // Puts the slot's start off, and its finish, as far as the lags from placed tasks ask.
    void delay(Rules const& rules, Plan const& plan, int task, Slot& slot) const {
        if (tasks_.empty()) return;
        State const& state = tasks_[task];
        Lags const& lags = rules.lags[FORWARD];
        auto const wait = [&](int point, Time time, int other) {
            Time& own = point ? slot.finish : slot.start;
            slot.cause = time > own && time >= slot.start ? other : slot.cause;
            own = larger(time, own);
        };
        for (int const arc : lags.arcs(task))
            if (int const other = lags.other[arc]; tasks_[other].turn != UNPLACED)
                wait(lags.own_point[arc], point_of(plan, other, lags.other_point[arc]) + lags.length[arc],
                     other);
        Graph const& implied = rules.precedence[FORWARD];
        for (int const arc : implied.arcs(task))
            wait(0, plan.start[implied.neighbour[arc]] + implied.data[arc], implied.neighbour[arc]);
        if (rules.patience == 0) return;
        for (int const point : upto(2)) wait(point, state.soonest[point], state.pusher);
    }

    // Pushes the tasks that this one leaves too soon, and returns the first of their turns, or else
    // `UNPLACED`.
    int push(Rules const& rules, Plan const& plan, int task) const {
        Lags const& lags = rules.lags[BACKWARD];
        int first = UNPLACED;
        for (int const arc : lags.arcs(task)) {
            int const other = lags.other[arc];
            State& state = tasks_[other];
            if (state.turn == UNPLACED || rules.standing[other] != MOVABLE ||
                !(shortfall(lags, plan, task, arc) > 0))
                continue;
            Time& soonest = state.soonest[lags.other_point[arc]];
            soonest = larger(point_of(plan, task, lags.own_point[arc]) + lags.length[arc], soonest);
            state.pusher = task;
            first = smaller(state.turn, first);
        }
        return first;
    }

    // Adds what a finished plan lacks of its lags.
    void judge(Rules const& rules, Plan const& plan, Breach& breach) const {
        Lags const& lags = rules.lags[BACKWARD];
        if (rules.patience == 0 && rules.fixed.empty()) return;
        for (int const task : upto(int(tasks_.size())))
            for (int const arc : lags.arcs(task)) breach.add(shortfall(lags, plan, task, arc), task);
    }

    static constexpr int UNPLACED = 1 << 30;

  private:
    struct State {
        Time soonest[2]; // The start and the finish to which it has been pushed.
        int pusher;
        int turn;
    };

    static Time point_of(Plan const& plan, int task, int point) {
        return (point ? plan.finish : plan.start)[task];
    }

    // By how much the later point of a lag out of the task is too soon, beyond rounding.
    static Time shortfall(Lags const& lags, Plan const& plan, int task, int arc) {
        Time const earlier = point_of(plan, task, lags.own_point[arc]);
        Time const later = point_of(plan, lags.other[arc], lags.other_point[arc]);
        Time const missing = earlier + lags.length[arc] - later;
        return missing > ROUNDING * larger(earlier, later) ? missing : 0;
    }

    Span<State> tasks_;
};

} // namespace jaxsched
