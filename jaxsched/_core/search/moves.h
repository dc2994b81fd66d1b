// The general walk's random changes to a plan. Many follow the decoder's notes back from what costs.
#pragma once

#include "charges.h"
#include "context.h"
#include "shifter.h"

namespace jaxsched {

class Moves {
  public:
    Moves(Model const& model, Arena& arena)
        : model_(model), charges_(model, arena), position_(arena.take<int>(model.tasks)),
          shift_(model, arena), leases_(arena.take<Lease>(model.machines)) {}

    Charges& charges() { return charges_; }

    // Takes note of the plan that the next moves change. Its value is about `scale`.
    void survey(Plan const& plan, double scale) {
        Time busy = 0;
        shift_.clear();
        for (int const turn : upto(model_.tasks)) {
            int const task = plan.order[turn];
            position_[task] = turn;
            busy += plan.finish[task] - plan.start[task];
            if (turn == 0 || plan.finish[task] >= plan.finish[last_]) last_ = task;
        }
        width_ = int(clamped(4 * busy / larger(plan.makespan, 1e-300) + 1, 6.0, 1e6));
        typical_ = busy / model_.tasks;
        scale_ = scale;
        if (model_.goal.minds_bills()) find_leases(model_, plan, leases_);
    }

    // Makes `trial` a small step from the surveyed plan.
    void draw(Plan const& plan, Plan& trial, Random& random) {
        trial.mode.assign(plan.mode);
        trial.order.assign(plan.order);
        draw_charges(plan, random);
        Draft draft{plan, trial, random,
                    random.chance(CRITICAL) ? critical_task(plan, random) : any_task(plan, random)};
        double kind = model_.choice_count[draft.task] == 1 ? 0 : random.share();
        auto const is = [&](double share) { return (kind -= share) < 0; };
        if (is(REORDERS)) return reorder(draft);
        if (model_.goal.minds_bills() && is(OPENS_OR_CLOSES))
            return random.chance(0.6) ? leave_machine(draft) : add_machine(draft);
        if (is(EXCHANGES)) return exchange_modes(draft);
        if (is(TRADES)) return trade(draft);
        // With ports a task's mode must be known before its parents are placed.
        if (!model_.has_ports() && is(FREES)) {
            free_around(draft, int(random.log_uniform(1, model_.goal.minds_bills() ? 24 : 10)));
            if (random.chance(0.4)) send(draft, draft.task, other_mode(draft));
        } else {
            loosen(draft);
            send(draft, draft.task, other_mode(draft));
        }
        if (random.chance(0.5)) shift_(trial, position_[draft.task], near(draft));
    }

    // Draws how the next free tasks choose their modes.
    void draw_charges(Plan const& plan, Random& random) {
        Goal const& goal = model_.goal;
        double const bias = random.share();
        charges_.bias = 3 * bias * bias;
        charges_.fee.fill(0);
        if (!goal.minds_bills()) return;
        double const worth = random.log_uniform(0.01, 10) * plan.makespan;
        charges_.money = goal.cost > 0            ? worth / scale_
                         : goal.budget < INFINITE ? worth / larger(goal.budget, 1e-3 * goal.money_scale)
                                                  : 0;
        charges_.energy = goal.energy > 0 ? worth / scale_ : 0;
        charges_.crowding = random.share();
        charges_.paid.assign(leases_);
        for (int const machine : upto(model_.machines))
            if (is_closed(machine)) charges_.fee[machine] = charges_.prohibitive();
        Time const limit =
            goal.deadline.empty() ? 2 * plan.makespan : smaller(goal.deadline[last_], 2 * plan.makespan);
        double const stretch = random.chance(0.3) ? 0
                               : goal.is_bill()   ? limit / larger(plan.makespan, 1e-300)
                                                  : 1;
        Time const slack = stretch == 0 ? 0 : plan.makespan * random.log_uniform(1e-3, 0.3);
        for (int const task : dealt(model_.tasks))
            charges_.target[task] = smaller(stretch * plan.finish[task] + slack, limit);
    }

  private:
    // The shares of the kinds of move. The rest send a task to another mode.
    static constexpr double REORDERS = 0.18;
    static constexpr double OPENS_OR_CLOSES = 0.03;
    static constexpr double EXCHANGES = 0.1;
    static constexpr double TRADES = 0.22;
    static constexpr double FREES = 0.25;
    // This share of all moves is about a task on a critical chain.
    static constexpr double CRITICAL = 0.25;

    struct Draft {
        Plan const& plan;
        Plan& trial;
        Random& random;
        int task; // The one that the move is about.
    };

    bool is_closed(int machine) const {
        return model_.goal.minds_bills() && !leases_[machine].is_used() &&
               charges_.has_standing_charge(machine);
    }

    // In recorded workflows most tasks are tiny, so long ones are drawn more often.
    int any_task(Plan const& plan, Random& random) const {
        int task = random.below(model_.tasks);
        int const tries = random.coin() ? 8 : 0;
        for (int count = 0; count < tries && plan.finish[task] - plan.start[task] < typical_ * random.share();
             ++count)
            task = random.below(model_.tasks);
        return task;
    }

    // One on the chain of waits that ends at a task that is late, or else at the last one.
    int critical_task(Plan const& plan, Random& random) const {
        Goal const& goal = model_.goal;
        bool const has_excess = plan.score.excess > 0 && !goal.deadline.empty();
        int end = last_;
        for (int count = 0; count < 16 && (has_excess || goal.is_sum()); ++count) {
            int const task = random.below(model_.tasks);
            if (plan.finish[task] <= (has_excess ? goal.deadline : goal.due)[task]) continue;
            end = task;
            break;
        }
        int length = 0;
        for (int task = end; task != NONE && length < model_.tasks; task = plan.cause[task]) ++length;
        for (int steps = random.below(length); steps > 0; --steps) end = plan.cause[end];
        return end;
    }

    // A turn near that of the move's task, or at times anywhere.
    int near(Draft const& draft) const {
        Random& random = draft.random;
        int const reach = random.chance(0.1) ? larger(model_.tasks, 1) : width_;
        int const distance = 1 + random.below(1 + random.below(reach));
        return clamped(position_[draft.task] + (random.coin() ? distance : -distance), 0, model_.tasks - 1);
    }

    // A random parent or child, or the task itself if it has none.
    int relative(int task, Random& random) const {
        Range const parents = model_.graph[FORWARD].arcs(task);
        Range const children = model_.graph[BACKWARD].arcs(task);
        if (parents.size() + children.size() == 0) return task;
        int const drawn = random.below(parents.size() + children.size());
        if (drawn < parents.size()) return model_.graph[FORWARD].neighbour[parents.first + drawn];
        return model_.graph[BACKWARD].neighbour[children.first + drawn - parents.size()];
    }

    // Often that of a relative, and seldom one on a machine that would have to be opened.
    int other_mode(Draft const& draft) const {
        Random& random = draft.random;
        Span<int const> const choices = model_.choices(draft.task);
        int mode = draft.plan.mode[random.coin() ? relative(draft.task, random) : draft.task];
        for (int count = 0; count < 8; ++count) {
            if (mode != draft.plan.mode[draft.task] &&
                (!is_closed(model_.machine[mode]) || random.chance(0.1)))
                break;
            mode = choices[random.below(int(choices.size()))];
        }
        return mode;
    }

    void pin(Plan& trial, int task, int mode) const {
        if (model_.allows(task, mode)) trial.mode[task] = mode;
    }

    // Gives a task a mode, and often with it some relatives that shared its old one.
    void send(Draft const& draft, int task, int mode) const {
        Random& random = draft.random;
        int const old = draft.plan.mode[task];
        bool const transfers_matter =
            model_.graph[FORWARD].has_delays() || !model_.tariff.transfer_price.empty();
        pin(draft.trial, task, mode);
        if (!transfers_matter || !random.chance(0.3)) return;
        for (int hops = int(random.log_uniform(1, 24)); hops > 0; --hops) {
            int const other = relative(task, random);
            if (draft.plan.mode[other] == old || draft.plan.mode[other] == mode)
                pin(draft.trial, task = other, mode);
        }
    }

    void free_around(Draft const& draft, int count) const {
        int const stride = draft.random.coin() ? 1 : 1 + draft.random.below(4);
        int const first = position_[draft.task] - stride * draft.random.below(count);
        for (int turn = first; turn < smaller(first + stride * count, model_.tasks); turn += stride)
            if (turn >= 0) draft.trial.mode[draft.plan.order[turn]] = FREE;
    }

    void loosen(Draft const& draft) const {
        if (!model_.has_ports() && draft.random.chance(0.2))
            free_around(draft, int(draft.random.log_uniform(1, 8)));
    }

    // The task passes the one that it waited for, or another that it competes with.
    void reorder(Draft const& draft) {
        Plan const& plan = draft.plan;
        int const at = position_[draft.task];
        int const cause = plan.cause[draft.task];
        int to = near(draft);
        if (cause != NONE && !shift_.is_parent(plan, cause, draft.task) && draft.random.coin()) {
            to = position_[cause];
        } else {
            int const step = to < at ? -1 : 1;
            while (to > 0 && to < model_.tasks - 1 && plan.mode[plan.order[to]] != plan.mode[draft.task])
                to += step;
        }
        loosen(draft);
        shift_(draft.trial, at, to);
    }

    // Two tasks change places, the closer in size the likelier.
    void trade(Draft const& draft) {
        Plan const& plan = draft.plan;
        int const own = plan.mode[draft.task];
        int partner = draft.task;
        Time least = INFINITE;
        for (int count = 1 + draft.random.below(4); count > 0; --count) {
            int const other = plan.order[near(draft)];
            Time const unlike = fabs(model_.mean_time[other] - model_.mean_time[draft.task]);
            if (plan.mode[other] == own || unlike >= least) continue;
            partner = other;
            least = unlike;
        }
        loosen(draft);
        send(draft, draft.task, plan.mode[partner]);
        send(draft, partner, own);
        if (draft.random.coin()) shift_(draft.trial, position_[draft.task], position_[partner]);
    }

    // Two modes exchange their tasks over a stretch of the order, which may be open at either end.
    void exchange_modes(Draft const& draft) const {
        int const one = draft.plan.mode[draft.task];
        int const other = other_mode(draft);
        int const at = position_[draft.task];
        int const to = near(draft);
        int const first = draft.random.chance(0.15) ? 0 : smaller(at, to);
        int const last = draft.random.chance(0.25) ? model_.tasks - 1 : larger(at, to);
        for (int const task : draft.plan.order.slice(first, last - first + 1)) {
            if (draft.plan.mode[task] == one) pin(draft.trial, task, other);
            if (draft.plan.mode[task] == other) pin(draft.trial, task, one);
        }
    }

    // Empties a machine, or takes the tasks off one end of its lease. Some other tasks make room.
    void leave_machine(Draft const& draft) {
        Random& random = draft.random;
        int machine = model_.machine[draft.plan.mode[draft.task]];
        for (int count = 0; count < 16; ++count)
            if (int const other = random.below(model_.machines);
                leases_[other].is_used() && charges_.has_standing_charge(other))
                machine = other;
        Time const cut = leases_[machine].is_used()
                             ? leases_[machine].opens + random.share() * leases_[machine].length()
                             : 0;
        bool const all = random.chance(0.4);
        bool const late = random.chance(0.6);
        double const others = random.coin() ? 2 * random.share() : 0;
        for (int const task : upto(model_.tasks)) {
            bool const leaves = all || (late ? draft.plan.finish[task] > cut : draft.plan.start[task] < cut);
            if (model_.machine[draft.plan.mode[task]] == machine ? leaves : random.chance(others))
                draft.trial.mode[task] = FREE;
        }
        charges_.fee[machine] = charges_.prohibitive();
    }

    // Offers a machine to many tasks, if possible a new one. Half the time it replaces that of the task.
    void add_machine(Draft const& draft) {
        Random& random = draft.random;
        int const old = random.coin() ? model_.machine[draft.plan.mode[draft.task]] : NONE;
        int machine = random.below(model_.machines);
        for (int count = 0; count < 16 && !is_closed(machine); ++count)
            machine = random.below(model_.machines);
        double const others = 2 * random.share();
        for (int const task : upto(model_.tasks))
            if (model_.machine[draft.plan.mode[task]] == old || random.chance(others))
                draft.trial.mode[task] = FREE;
        if (old != NONE) charges_.fee[old] = charges_.prohibitive();
        charges_.fee[machine] = 0;
        charges_.paid[machine] = {0, 2 * draft.plan.makespan};
    }

    Model const& model_;
    Charges charges_;
    Span<int> position_;
    Shifter shift_;
    Span<Lease> leases_;
    int last_ = 0;     // The task that ends last.
    int width_ = 1;    // A few times as many tasks as run at once.
    Time typical_ = 0; // The mean run time.
    double scale_ = 1;
};

} // namespace jaxsched
