// Machines in a problem with rules. Each is kept as the sequence of its tasks, between which setups lie.
#pragma once

#include "../plan.h"

namespace jaxsched {

class SequenceTimelines {
  public:
    struct Booking {
        Time start;
        Time finish;
        int task;
    };

    SequenceTimelines(Model const& model, Arena& arena)
        : reach_(BOOKINGS_A_GAP * model.resources.gaps),
          bookings_(arena.take<Booking>(model.rules.machines.held.items.size())),
          size_(arena.take<int>(model.rules.machines.opens.size())) {}

    void clear() {
        size_.fill(0);
        fills_gaps_ = true;
    }

    void fill_gaps(bool fills) { fills_gaps_ = fills; }

    Span<Booking> of(Rules const& rules, int machine) const {
        return bookings_.slice(rules.machines.room[machine], size_[machine]);
    }

    // Puts the slot's start off to the first gap that holds `length` and the setups on both sides, or to the
    // first that begins at `latest` or later.
    void delay(Rules const& rules, int machine, int task, Slot& slot, Time length, Time latest) const {
        Machines const& machines = rules.machines;
        Span<Booking> const own = of(rules, machine);
        int at = int(own.size());
        for (int reach = machines.appends[machine] || !fills_gaps_ ? 0 : reach_;
             at > 0 && own[at - 1].finish > slot.start; --at)
            if (rules.standing[own[at - 1].task] == MOVABLE && --reach < 0) break;
        for (;; ++at) {
            int const before = at > 0 ? own[at - 1].task : NONE;
            Time const free = (at > 0 ? own[at - 1].finish : machines.opens[machine]) +
                              machines.setup(machine, before, task);
            Time const start = larger(free, slot.start);
            if (at < own.size() && start < latest &&
                start + length + machines.setup(machine, task, own[at].task) > own[at].start)
                continue;
            slot.cause = free > slot.start ? before : slot.cause;
            slot.start = start;
            return;
        }
    }

    void book(Rules const& rules, int machine, int task, Slot const& slot) {
        int at = size_[machine]++;
        Span<Booking> const own = of(rules, machine);
        for (; at > 0 && own[at - 1].start > slot.start; --at) own[at] = own[at - 1];
        own[at] = {slot.start, slot.finish, task};
    }

    void cancel(Rules const& rules, int machine, int task) {
        Span<Booking> const own = of(rules, machine);
        int const last = --size_[machine];
        int at = last;
        while (own[at].task != task) --at;
        for (; at < last; ++at) own[at] = own[at + 1];
    }

  private:
    static constexpr int BOOKINGS_A_GAP = 4;

    int reach_; // A task looks for a gap before so many of the latest others.
    bool fills_gaps_ = true;
    Span<Booking> bookings_;
    Span<int> size_;
};

} // namespace jaxsched
