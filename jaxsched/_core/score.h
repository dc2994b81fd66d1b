// The one score of a placed plan, for every objective and every limit.
#pragma once

#include "leases.h"
#include "moved.h"
#include "quantile.h"

namespace jaxsched {

// A plan that sends data over a missing link is further from feasible than any that only breaks a limit.
inline double missing_links(Model const& model, Time makespan) {
    return makespan < model.horizon ? 0 : 1e6 * makespan / model.horizon;
}

// The score where the makespan is all that counts. It holds in either direction of time.
inline Score score_of_length(Model const& model, Time makespan) {
    return {missing_links(model, makespan), makespan, makespan};
}

// What a task's inputs cost to send to a mode.
inline double inputs_cost(Model const& model, Plan const& plan, int task, int mode) {
    if (model.tariff.transfer_price.empty()) return 0;
    Graph const& graph = model.graph[FORWARD];
    double money = 0;
    for (int const arc : graph.arcs(task))
        money += graph.data[arc] *
                 model.tariff.transfer_price[plan.mode[graph.neighbour[arc]] * model.modes + mode];
    return money;
}

// Stand-ins for a score's excess and value that have fewer plateaus, and so can steer a search.
struct Guide {
    double excess;
    double value;
};

class Scorer {
  public:
    Scorer(Model const& model, Arena& arena)
        : model_(model), renting_(model, arena), quantile_(model, arena), moved_(model, arena),
          later_(model.tasks, arena), leases_(arena.take<Lease>(model.machines)),
          scratch_(arena.take<int>(model.tasks)) {}

    // Draws anew what is random in the guide, and in the estimate of a quantile.
    void draw(Random& random) {
        steepness_ = random.log_uniform(4, 64);
        quantile_.draw(random);
    }

    // Sets the score of a plan that was placed forward.
    Guide operator()(Plan& plan) {
        Goal const& goal = model_.goal;
        double const broken = missing_links(model_, plan.makespan) + plan.breach.time / goal.time_scale;
        plan.score = {broken, goal.makespan * plan.makespan + goal.setup_time * plan.setup_time,
                      plan.makespan};
        if (model_.minds_moves()) plan.score.value += model_.rules.old.move_cost * moved_(model_, plan);
        Guide guide{broken, plan.score.value};
        work_ += Size(model_.tasks) * (goal.minds_bills() + model_.minds_moves() + goal.samples / 32);
        rents_late_ = false;
        if (goal.minds_bills()) add_bills(plan, guide);
        add_finishes(rents_late_ && goal.is_sum() ? later_ : plan, plan.score, guide);
        if (goal.quantile > 0) {
            plan.sort_by_start(scratch_);
            double const estimate = goal.quantile * quantile_(plan);
            plan.score.value += estimate;
            guide.value += estimate;
        }
        return guide;
    }

    // Gives the plan that was scored last the times at which its machines are rented as the score has it.
    void put_off(Plan& plan) {
        if (!rents_late_) return;
        Score const score = plan.score;
        model_.goal.is_sum() ? plan.assign(later_) : renting_.put_off(plan, leases_);
        plan.score = score;
    }

    Size work() const { return renting_.work() + work_; }

  private:
    // In the guide, the mean finish counts this much beside the makespan.
    static constexpr double HASTE = 0.5;
    // In the guide, this share of the rent goes by the time used, and not by the periods billed.
    static constexpr double UNBILLED = 0.3;

    static constexpr double HINT = 0.5;
    // In float64, a job that ends at 0.1 + 0.2 is not late for 0.3.
    static constexpr double LATE_ROUNDING = 1e-14;

    bool has_pools_alone() const {
        return model_.rules.machines.held.items.empty() && model_.rules.patience == 0;
    }

    void add_finishes(Plan const& plan, Score& score, Guide& guide) const {
        Goal const& goal = model_.goal;
        if (goal.makespan > 0) {
            Time total = 0;
            for (int const task : dealt(model_.tasks)) total += plan.finish[task];
            guide.value += goal.makespan * (model_.has_rules() && !has_pools_alone() ? HASTE / 5 : HASTE) *
                           sum_of_lanes(total) / model_.tasks;
        }
        if (goal.is_sum()) add_jobs(plan, score, guide);
        Time latest = 0;
        Time total = 0;
        for (int const task : dealt(int(goal.deadline.size()))) {
            Time const late = larger(plan.finish[task] - goal.deadline[task], 0.0);
            latest = larger(late, latest);
            total += late;
        }
        latest = largest_of_lanes(latest);
        total = sum_of_lanes(total);
        score.excess += latest / goal.time_scale;
        guide.excess += (latest + total / model_.modes) / goal.time_scale;
    }

    void add_jobs(Plan const& plan, Score& score, Guide& guide) const {
        Goal const& goal = model_.goal;
        double tardiness = 0;
        double flow_time = 0;
        double late_jobs = 0;
        double greatest = 0;
        for (int const job : dealt(goal.jobs.size())) {
            Time const finish = plan.finish[goal.last_of(job, plan.finish)];
            double const late = goal.job_weight[job] * larger(finish - goal.job_due[job], 0.0);
            tardiness += late;
            flow_time += goal.job_flow_weight[job] * (finish - goal.job_release[job]);
            late_jobs += finish * (1 - LATE_ROUNDING) > goal.job_due[job] ? goal.job_weight[job] : 0;
            greatest = larger(late, greatest);
        }
        tardiness = sum_of_lanes(tardiness);
        double const sum = goal.tardiness * tardiness + goal.flow_time * sum_of_lanes(flow_time) +
                           goal.late_jobs * sum_of_lanes(late_jobs) +
                           goal.max_lateness * largest_of_lanes(greatest);
        score.value += sum;
        // A count and a greatest value give no hint of how near a job is to being in time.
        guide.value += sum + HINT * tardiness *
                                 (goal.late_jobs / goal.time_scale + goal.max_lateness / goal.jobs.size());
    }

    void add_bills(Plan& plan, Guide& guide) {
        Goal const& goal = model_.goal;
        Tariff const& tariff = model_.tariff;
        double money = 0;
        double energy = 0;
        for (int const task : dealt(model_.tasks)) {
            int const mode = plan.mode[task];
            Time const busy = tariff.cores[model_.row(task, mode)] * model_.time(task, mode);
            money += tariff.price[mode] * busy + inputs_cost(model_, plan, task, mode);
            energy += tariff.power[mode] * busy;
        }
        money = sum_of_lanes(money);
        energy = sum_of_lanes(energy);
        find_leases(model_, plan, leases_);
        if (tariff.has_rent && !model_.has_rules() && (goal.cost > 0 || money + rent() > goal.budget))
            rent_late(plan);
        double eased = money;
        money += rent();
        for (int const machine : upto(model_.machines)) {
            if (!leases_[machine].is_used()) continue;
            eased += tariff.rent[machine] * eased_time(leases_[machine], tariff.billing_period[machine]);
            energy += tariff.idle_power[machine] * plan.makespan;
        }
        plan.score.value += goal.cost * money + goal.energy * energy;
        guide.value += goal.cost * eased + goal.energy * energy;
        if (double const over = money - goal.budget; over > 0) {
            plan.score.excess += over / goal.money_scale;
            guide.excess += larger(over + eased - money, UNBILLED * over) / goal.money_scale;
        }
    }

    double rent() const {
        double money = 0;
        for (int const machine : upto(model_.machines))
            money +=
                model_.tariff.rent[machine] * leases_[machine].billed(model_.tariff.billing_period[machine]);
        return money;
    }

    // A sum over the finishes pays for each task that is put off, so it needs the later times themselves.
    void rent_late(Plan const& plan) {
        rents_late_ = true;
        renting_.shorten(plan, leases_);
        if (!model_.goal.is_sum()) return;
        later_.assign(plan);
        renting_.put_off(later_, leases_);
        find_leases(model_, later_, leases_);
    }

    // Rent that rose in steps would give no hint of how near a machine is to saving a period.
    Time eased_time(Lease const& lease, Time period) const {
        if (period == 0) return lease.length();
        Time const whole = lease.billed(period) - period;
        Time const eased = whole + clamped(steepness_ * (lease.length() - whole), 0.0, period);
        return eased + UNBILLED * (lease.length() - eased);
    }

    Model const& model_;
    LateRenting renting_;
    QuantileEstimate quantile_;
    MoveCounter moved_;
    Plan later_;
    Span<Lease> leases_;
    Span<int> scratch_;
    bool rents_late_ = false; // Whether the last score counts on that.
    Size work_ = 0;
    double steepness_ = 16; // In the guide, a period is paid in full once this part of it is used.
};

} // namespace jaxsched
