// How the general walk's free tasks choose their modes: by their finish, and by what they add to a bill.
#pragma once

#include "../score.h"

namespace jaxsched {

// All charges are in units of time.
struct Charges : Preference {
    Model const& model;
    Span<Time> target; // `[n]`; finishing before this gains a task little.
    Span<Time> fee;    // `[k]`, for using a machine at all.
    Span<Lease> paid;  // `[k]`; within these, time on a machine adds no rent.
    double money = 0;  // The charge for a unit of money.
    double energy = 0;
    double crowding = 0; // Time within a lease may push other tasks out, so this share of its rent counts.

    Charges(Model const& whole, Arena& arena)
        : model(whole), target(arena.take<Time>(whole.tasks)), fee(arena.take<Time>(whole.machines)),
          paid(arena.take<Lease>(whole.machines)) {
        slope = whole.goal.minds_bills() ? HASTE : 1;
    }

    double charge(Model const& /*placed*/, Plan const& plan, int task, Slot const& slot) const {
        Time const time = slot.finish - slot.start;
        int const machine = model.machine[slot.mode];
        if (!model.goal.minds_bills()) return slot.finish + bias * time + fee[machine];
        Tariff const& tariff = model.tariff;
        Time const busy = tariff.cores[model.row(task, slot.mode)] * time;
        Time const period = tariff.billing_period[machine];
        Lease const& lease = paid[machine];
        Time const added =
            time > 0 ? lease.covering(slot.start, slot.finish).billed(period) - lease.billed(period) : 0;
        double const bill = tariff.price[slot.mode] * busy + inputs_cost(model, plan, task, slot.mode) +
                            tariff.rent[machine] * (crowding * busy + (1 - crowding) * added);
        Time const late = larger(slot.finish - target[task], 0.0) + HASTE * slot.finish;
        return late + money * bill + energy * tariff.power[slot.mode] * busy + fee[machine];
    }

    void placed(int /*task*/, Slot const& slot) {
        if (!model.tariff.has_rent || money == 0 || slot.finish == slot.start) return;
        Lease& lease = paid[model.machine[slot.mode]];
        lease = lease.covering(slot.start, slot.finish);
    }

    // Whether using the machine at all costs something that the goal minds.
    bool has_standing_charge(int machine) const {
        return (model.goal.minds_money() && model.tariff.rent[machine] > 0) ||
               (model.goal.energy > 0 && model.tariff.idle_power[machine] > 0);
    }

    // A fee that only a task with no other choice pays.
    Time prohibitive() const { return model.horizon / 2; }

  private:
    static constexpr double HASTE = 0.02;
};

} // namespace jaxsched
