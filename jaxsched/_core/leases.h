// When machines are rented, and what is paid for that.
#pragma once

#include "place.h"

namespace jaxsched {

// A machine's first start and last finish. An unused one opens after it closes.
struct Lease {
    Time opens = INFINITE;
    Time closes = -INFINITE;

    bool is_used() const { return opens <= closes; }
    Time length() const { return is_used() ? closes - opens : 0; }
    Lease covering(Time start, Time finish) const { return {smaller(opens, start), larger(closes, finish)}; }

    // The time that is paid for. An overrun by rounding begins no period.
    Time billed(Time period) const {
        if (!is_used() || period == 0) return length();
        return period * larger(ceil((length() - 2 * ROUNDING * closes) / period), 1.0);
    }
};

inline void find_leases(Model const& model, Plan const& plan, Span<Lease> leases) {
    leases.fill({});
    for (int const task : upto(model.tasks)) {
        Lease& lease = leases[model.machine[plan.mode[task]]];
        if (plan.finish[task] > plan.start[task]) lease = lease.covering(plan.start[task], plan.finish[task]);
    }
}

// Puts each machine's first tasks off, as far as that saves rent. It places the plan again from its end,
// in a time that is minus the true one, where each task is released when it must be done.
class LateRenting {
  public:
    LateRenting(Model const& model, Arena& arena)
        : model_(model), mirrored_(in_any_time(model)), decoder_(mirrored_, arena), plan_(model.tasks, arena),
          scratch_(arena.take<int>(model.tasks)), bound_(arena.take<Time>(model.tasks)) {
        mirrored_.graph[BACKWARD].head = {bound_, 1, 0};
        decoder_.mirror_running(true);
    }

    // Makes the plan's `leases` open later. None closes later, and no task misses a deadline for it.
    void shorten(Plan const& plan, Span<Lease> leases) {
        Goal const& goal = model_.goal;
        // No lease can be put off by more than a makespan.
        Time const end = goal.rewards_waiting ? 2 * plan.makespan : plan.makespan;
        for (int const task : upto(model_.tasks)) {
            Time bound = is_rented(plan, task) ? leases[machine_of(plan, task)].closes : end;
            if (!goal.deadline.empty()) bound = smaller(bound, goal.deadline[task] * (1 - MARGIN));
            bound_[task] = -larger(bound, plan.finish[task]);
        }
        plan_.assign(plan);
        plan_.turn_round(scratch_);
        decoder_.place(mirrored_, plan_);
        for (int const machine : upto(model_.machines))
            if (model_.tariff.rent[machine] > 0 && leases[machine].is_used())
                leases[machine].opens = INFINITE;
        for (int const task : upto(model_.tasks)) {
            Time& opens = leases[machine_of(plan, task)].opens;
            if (is_rented(plan, task)) opens = smaller(opens, larger(-plan_.finish[task], plan.start[task]));
        }
    }

    // Gives the plan the times for which `shorten` has made its leases.
    void put_off(Plan& plan, Span<Lease> leases) {
        struct Opened : Preference {
            Model const& model;
            Span<Lease> leases;

            // The rest of a billing period is paid for anyway, so the machine may start that much sooner.
            Time release(int task, int mode) const {
                int const machine = model.machine[mode];
                if (model.tariff.rent[machine] == 0 || model.time(task, mode) == 0) return -INFINITE;
                Lease const& lease = leases[machine];
                return smaller(lease.closes - lease.billed(model.tariff.billing_period[machine]),
                               lease.opens);
            }
        };
        plan_.turn_round(scratch_);
        plan.order.assign(plan_.order);
        decoder_.place(mirrored_, plan, Opened{{}, model_, leases});
        plan.sort_by_start(scratch_);
    }

    Size work() const { return decoder_.work(); }

  private:
    // A sum that is taken from its other end rounds differently, and must still meet the deadline.
    static constexpr double MARGIN = 2e-14;

    static Model in_any_time(Model model) {
        model.transfers = {};
        model.rules = {};
        model.resources.grid_length = 0;
        return model;
    }

    int machine_of(Plan const& plan, int task) const { return model_.machine[plan.mode[task]]; }

    bool is_rented(Plan const& plan, int task) const {
        return plan.finish[task] > plan.start[task] && model_.tariff.rent[machine_of(plan, task)] > 0;
    }

    Model const& model_;
    Model mirrored_; // It has no rules, so it is not for a model that has.
    Decoder decoder_;
    Plan plan_;
    Span<int> scratch_;
    Span<Time> bound_;
};

} // namespace jaxsched
