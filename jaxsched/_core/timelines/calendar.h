// When a task can work in one mode: while none of the machines and pools that it needs is closed.
#pragma once

#include "../plan.h"

namespace jaxsched {

class Calendar {
  public:
    Calendar(Model const& model, int task, int mode)
        : all_(model.rules.calendars), time_(model.time(task, mode)) {
        if (all_.from.empty() || !(time_ > 0)) return;
        followed_ = all_.followed[Size(task) * model.modes + mode];
        pauses_ = all_.pauses[task] != 0;
    }

    bool is_always_open() const { return followed_.empty(); }

    // Puts the start off until the task can run, and returns how long it then lasts.
    Time delay(Time& start) const {
        for (Closure closure = next(start);
             pauses_ ? closure.from <= start : runs_into(closure, start + time_); closure = next(start))
            start = closure.until;
        return pauses_ ? time_ + paused(start, time_) : time_;
    }

    // The first start from this one on at which the task ends no sooner than `finish`.
    Time start_for(Time start, Time finish) const {
        if (!pauses_) return larger(finish - time_, start);
        Time const first_length = delay(start);
        Time const end = start + first_length;
        if (end >= finish) return start;
        Time missing = finish - end;
        for (Time at = end; at < finish;) {
            Closure const closure = next(at);
            missing -= larger(smaller(closure.until, finish) - larger(closure.from, at), 0.0);
            at = closure.until;
        }
        start += missing + paused(start, missing);
        Time const length = delay(start);
        // A task cannot end within a closure, so it must leave a little of its work for afterwards.
        return runs_into({start + length, INFINITE}, finish) ? start + larger(all_.tick, 1e-9 * finish)
                                                             : start;
    }

  private:
    struct Closure {
        Time from;
        Time until;
    };

    // In float64, 0.1 + 0.2 must be done by 0.3.
    static bool runs_into(Closure const& closure, Time finish) {
        return closure.from < finish * (1 - ROUNDING);
    }

    // Of the closures that end after the moment, the one that begins first.
    Closure next(Time moment) const {
        Closure first{INFINITE, INFINITE};
        for (int const holder : followed_) {
            int at = all_.offsets[holder];
            int const end = all_.offsets[holder + 1];
            for (int size = end - at; size > 0;) {
                int const half = size / 2;
                bool const is_over = all_.until[at + half] <= moment;
                at += is_over ? half + 1 : 0;
                size = is_over ? size - half - 1 : half;
            }
            if (at < end && all_.from[at] < first.from) first = {all_.from[at], all_.until[at]};
        }
        return first;
    }

    // How long so much work from this start on stands still.
    Time paused(Time start, Time work) const {
        Time still = 0;
        Time at = start;
        for (Closure closure = next(at); runs_into(closure, start + (work + still)); closure = next(at)) {
            still += closure.until - larger(closure.from, at);
            at = closure.until;
        }
        return still;
    }

    Calendars const& all_;
    Time time_;
    Span<int const> followed_;
    bool pauses_ = false;
};

} // namespace jaxsched
