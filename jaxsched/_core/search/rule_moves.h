// The general walk's changes to a plan of a shop or a project with rules, where the order counts for most.
#pragma once

#include "../stocks.h"
#include "context.h"
#include "shifter.h"

namespace jaxsched {

class RuleMoves {
  public:
    RuleMoves(Model const& model, Arena& arena)
        : model_(model), shift_(model, arena), stocks_(model, arena), chain_(arena.take<int>(model.tasks)) {}

    // Takes note of the plan that the next moves change.
    void survey(Plan const& plan) {
        shift_.clear();
        for (int const task : upto(model_.tasks))
            last_ = task == 0 || plan.finish[task] > plan.finish[last_] ? task : last_;
        width_ = int(clamped(model_.tasks * model_.typical_time / larger(plan.makespan, 1e-300), 3.0, 1e6));
    }

    // Makes `trial` a small step from the surveyed plan.
    void draw(Plan const& plan, Plan& trial, Random& random) {
        trial.mode.assign(plan.mode);
        trial.order.assign(plan.order);
        trial.direction = plan.direction;
        do change(plan, trial, random);
        while (random.chance(0.2));
    }

    // Changes modes at random until the stocks suffice, or until the tries are spent.
    void mend_stocks(Plan const& plan, Random& random, int tries) {
        stocks_.count(model_, plan);
        for (; tries > 0 && stocks_.overdraft(model_) > 0; --tries)
            try_mode(plan, random.below(model_.tasks), random, random.chance(0.05) ? model_.typical_time : 0);
    }

  private:
    void change(Plan const& plan, Plan& trial, Random& random) {
        Rules const& rules = model_.rules;
        if (model_.minds_moves() && random.chance(0.3) && move_back(trial, random)) return;
        int length = 0;
        for (int task = costly_task(plan, random); task != NONE && length < model_.tasks;
             task = plan.cause[task])
            chain_[length++] = task;
        bool const is_critical = !random.chance(blind_share());
        int const task = is_critical ? chain_[random.below(length)] : random.below(model_.tasks);
        if (model_.choice_count[task] > 1 && random.chance((rules.stocks.stock.empty() ? 0.4 : 0.6)))
            return change_mode(plan, trial, task, random);
        double const by_group = rules.has_one_order    ? 1
                                : model_.goal.is_sum() ? 0.35
                                : rules.patience > 0   ? 0.03
                                                       : 0.1;
        if (random.chance(by_group) && move_group(trial, task, random)) return;
        if (is_critical && overtake(trial, length, random)) return;
        int const turn = turn_of(trial, task);
        shift_(trial, turn, near(turn, random.chance(0.75) ? 3 * width_ : model_.tasks, random));
        if (random.coin()) trial.mode[task] = FREE;
    }

    // The share of moves that pick any task. Where tasks share an amount, a chain names only one of those
    // that hold each up.
    double blind_share() const {
        Rules const& rules = model_.rules;
        if (model_.resources.words == 0) return 0.1;
        if (rules.patience > 0 || !rules.machines.held.items.empty()) return 0.25;
        return rules.stocks.stock.empty() ? 0.4 : 0.85;
    }

    // One that breaks a rule or a deadline, or ends a late job, or else the last of all.
    int costly_task(Plan const& plan, Random& random) const {
        Goal const& goal = model_.goal;
        if (plan.breach.task != NONE && random.coin()) return plan.breach.task;
        for (int count = 0; count < 16 && plan.score.excess > 0 && !goal.deadline.empty(); ++count)
            if (int const task = random.below(model_.tasks); plan.finish[task] > goal.deadline[task])
                return task;
        for (int count = 0; count < 8 && goal.is_sum(); ++count) {
            int const job = random.below(goal.jobs.size());
            int const task = goal.last_of(job, plan.finish);
            if (goal.flow_time > 0 || plan.finish[task] > goal.job_due[job]) return task;
        }
        return goal.setup_time > 0 && random.coin() ? random.below(model_.tasks) : last_;
    }

    int turn_of(Plan const& plan, int task) const {
        int turn = 0;
        while (plan.order[turn] != task) ++turn;
        return turn;
    }

    int near(int turn, int reach, Random& random) const {
        return clamped(turn - reach + random.below(2 * reach + 1), 0, model_.tasks - 1);
    }

    // A task of the chain passes some that it waited for one after another, or the first of those follows it.
    bool overtake(Plan const& trial, int length, Random& random) const {
        for (int count = 0; count < 6; ++count) {
            int const at = random.below(length);
            int far = at;
            while (far + 1 < length && !shift_.is_parent(trial, chain_[far + 1], chain_[far]) &&
                   (far == at || random.coin()))
                ++far;
            if (far == at) continue;
            int const later = turn_of(trial, chain_[at]);
            int const earlier = turn_of(trial, chain_[far]);
            random.coin() ? shift_(trial, later, earlier) : shift_(trial, earlier, later);
            return true;
        }
        return false;
    }

    // A task that has another mode than in the old plan, or stands out of its old order, goes back.
    bool move_back(Plan& trial, Random& random) const {
        OldPlan const& old = model_.rules.old;
        int const first = random.below(model_.tasks);
        for (int const step : upto(model_.tasks)) {
            int const turn = (first + step) % model_.tasks;
            int const task = trial.order[turn];
            if (old.mode[task] == NONE || !model_.allows(task, old.mode[task])) continue;
            int to = turn;
            for (int const other :
                 Range{larger(turn - 4 * width_, 0), smaller(turn + 4 * width_, model_.tasks)}) {
                int const rival = trial.order[other];
                if (trial.mode[rival] != old.mode[task] || old.mode[rival] != old.mode[task]) continue;
                if (other < turn && to == turn && old.start[rival] >= old.finish[task]) to = other;
                if (other > turn && old.finish[rival] <= old.start[task]) to = other;
            }
            if (to == turn && trial.mode[task] == old.mode[task]) continue;
            trial.mode[task] = old.mode[task];
            shift_(trial, turn, to);
            return true;
        }
        return false;
    }

    // All tasks of a group go some way along the order, and may choose their modes anew.
    bool move_group(Plan& trial, int task, Random& random) {
        Span<int const> const group = model_.rules.group;
        int size = 0;
        for (int const other : upto(model_.tasks)) size += group[other] == group[task];
        if (size == 1 || size == model_.tasks) return false;
        int const step = random.coin() ? 1 : -1;
        int const distance =
            step * int(random.log_uniform(model_.rules.has_one_order ? size : width_, model_.tasks + 1.0));
        bool const frees = random.chance(0.7);
        size = 0;
        for (int const turn : upto(model_.tasks))
            if (int const other = trial.order[step > 0 ? model_.tasks - 1 - turn : turn];
                group[other] == group[task])
                chain_[size++] = other;
        for (int const at : upto(size)) {
            int const turn = turn_of(trial, chain_[at]);
            shift_(trial, turn,
                   clamped(turn + distance, step > 0 ? turn : smaller(at, turn),
                           step > 0 ? larger(model_.tasks - 1 - at, turn) : turn));
            if (frees) trial.mode[chain_[at]] = FREE;
        }
        return true;
    }

    // Gives a task a random mode, unless the overdraft would grow by more than is `allowed`.
    void try_mode(Plan const& plan, int task, Random& random, Time allowed) const {
        int const mode = model_.choices(task)[random.below(model_.choice_count[task])];
        if (stocks_.overdraft(model_, task, plan.mode[task], mode) >= stocks_.overdraft(model_) + allowed)
            return;
        stocks_.change(model_, task, plan.mode[task], mode);
        plan.mode[task] = mode;
    }

    // Others make up for what the new mode overdraws, and one that it displaces may choose again.
    void change_mode(Plan const& plan, Plan& trial, int task, Random& random) {
        Span<int const> const choices = model_.choices(task);
        int mode = choices[random.below(int(choices.size()) - 1)];
        mode = mode == trial.mode[task] ? choices[choices.size() - 1] : mode;
        stocks_.count(model_, trial);
        Time const before = stocks_.overdraft(model_);
        stocks_.change(model_, task, trial.mode[task], mode);
        trial.mode[task] = mode;
        for (int count = 0; count < 30 && stocks_.overdraft(model_) > before; ++count)
            if (int const other = random.below(model_.tasks); other != task)
                try_mode(trial, other, random, 0);
        int const turn = turn_of(trial, task);
        for (int count = model_.machines > 1 && random.coin() ? 2 * width_ : 0; count > 0; --count) {
            int const other = trial.order[near(turn, width_, random)];
            if (other == task || model_.machine[plan.mode[other]] != model_.machine[mode]) continue;
            trial.mode[other] = FREE;
            break;
        }
        if (random.coin()) shift_(trial, turn, near(turn, width_, random));
    }

    Model const& model_;
    Shifter shift_;
    StockKeeper stocks_;
    Span<int> chain_; // The tasks that one has waited for, each for the next.
    int last_ = 0;    // The task that ends last.
    int width_ = 3;   // About as many tasks as run at once.
};

} // namespace jaxsched
