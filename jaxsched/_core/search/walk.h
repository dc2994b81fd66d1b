// The general walk, which handles every feature and every objective. It anneals whole plans, and may cross
// the limits at a penalty that grows for as long as it does.
#pragma once

#include "moves.h"
#include "rule_moves.h"
#include "starts.h"

namespace jaxsched {

class Walk {
  public:
    Walk(Model const& model, Arena& arena)
        : model_(model), unshared_(model), decoder_(model, arena), scorer_(model, arena),
          moves_(model, arena), rule_moves_(model, arena), starts_(model, arena),
          current_(model.tasks, arena), trial_(model.tasks, arena), scratch_(arena.take<int>(model.tasks)),
          urgency_(arena.take<Time>(model.has_rules() ? model.tasks : 0)),
          data_(arena.take<double>(model.has_ports() ? model.graph[FORWARD].data.size() : 0)) {
        unshared_.transfers = {};
    }

    // Many separate lines are surest on a small problem. A large one needs all its moves in a few, and
    // so does a short plan with rules, most of all if stocks tie its modes together.
    static Policy policy(Model const& model, double work) {
        double const moves = work / (1.5 * model.tasks);
        double const lines = moves / (25 * model.tasks * model.tasks);
        if (model.minds_moves()) return {true, 1, 0.03, 0, 1};
        double const share = !model.has_rules() || model.goal.is_sum() ? 1
                             : model.rules.stocks.stock.empty()        ? 0.2
                                                                       : 0.02;
        return {true, int(clamped(lines * share, 1.0, 32.0)), 0.03, 0, model.has_rules() ? 64 : 16};
    }

    // A list schedule that minds due times, bills and ports as far as there are any, each by a random amount.
    void start(Plan& plan, Context& context) {
        Random& random = context.random;
        Goal const& goal = model_.goal;
        double const noise = random.share();
        double const urgency = random.between(0, 2);
        Span<Time const> const due = goal.minds_lateness() ? goal.due : goal.deadline;
        auto const length = [&](int task) {
            return model_.mean_time[task] * (1 + noise * noise * random.between(-0.5, 0.5));
        };
        bool const by_jobs = model_.has_rules() && goal.is_sum();
        if (by_jobs) queue_jobs(random);
        starts_.rank(plan, FORWARD, random.between(0, model_.has_ports() ? 4 : 1.5), length, [&](int task) {
            if (by_jobs) return urgency_[model_.rules.group[task]];
            return due.empty() ? 0 : urgency * larger(2 * goal.time_scale - due[task], 0.0);
        });
        if (model_.has_rules() && model_.rules.patience > 0 && random.coin())
            decoder_.groups().gather(model_.rules, plan);
        if (model_.has_rules() && !model_.rules.storage.thrift.empty() && random.chance(0.8))
            starts_.rank_by_thrift(plan, random.coin() ? 0 : random.log_uniform(1, model_.tasks));
        if (model_.minds_moves()) starts_.take_old_plan(plan);

        Charges& charges = moves_.charges();
        double const worth = random.log_uniform(0.1, 1000) * goal.time_scale;
        charges.bias = 3 * noise;
        charges.money = goal.minds_money() ? worth / goal.money_scale : 0;
        charges.energy = goal.energy > 0 ? worth / larger(goal.least, 1e-300) : 0;
        charges.crowding = random.share();
        charges.paid.fill({});
        charges.target.fill(0);
        // It often does without some machines.
        double const closed =
            (model_.has_ports() || goal.minds_bills()) && random.coin() ? random.share() : 0;
        for (Time& fee : charges.fee) fee = random.chance(closed) ? charges.prohibitive() : 0;

        // It takes links to be slower than they are, since transfers will share them.
        Model slowed = unshared_;
        double const slowdown = random.log_uniform(1, 30);
        for (Size arc = 0; arc < data_.size(); ++arc) data_[arc] = slowdown * model_.graph[FORWARD].data[arc];
        if (model_.has_ports()) slowed.graph[FORWARD].data = data_;
        decoder_.place(slowed, plan, charges);
        if (model_.has_rules() && !model_.rules.stocks.stock.empty()) {
            rule_moves_.mend_stocks(plan, random, 500 * model_.tasks);
            decoder_.place(model_, plan);
        }
        put_in_order(model_, plan, scratch_);
        if (model_.has_ports()) decoder_.place(model_, plan);
        scorer_.draw(random);
        scorer_(plan);
    }

    void improve(Individual& individual, Context& context) {
        Random& random = context.random;
        Goal const& goal = model_.goal;
        Size const end = work() + Size(context.most_work);
        scorer_.draw(random);
        current_.assign(individual.plan);
        decoder_.place(model_, current_);
        Guide guide = scorer_(current_);
        context.best.keep_better(current_);

        double const scale =
            larger(fabs(current_.score.value), goal.cost > 0     ? 1e-3 * goal.money_scale
                                               : goal.energy > 0 ? 1e-300
                                                                 : model_.typical_time + 1e-300);
        // Of equal bills the shorter plan wins, and that is all there is to gain once the bill is the least.
        double const hurry =
            !goal.is_bill() ? 0 : (current_.score.value <= goal.least ? 0.3 : 0.01) * scale / goal.time_scale;
        double const heat = context.heat() * (model_.has_rules() ? heat_for_rules(context.progress) : HEAT);
        bool const turns = model_.has_rules() && model_.rules.is_reversible && !goal.is_sum() &&
                           !goal.minds_bills() && goal.deadline.empty();
        double const adaptation = clamped(50.0 * model_.tasks / context.run_work, 1e-3, 0.05);
        survey(scale);
        do {
            if (turns && random.chance(model_.resources.words > 0 ? 0.1 : 0.01))
                guide = turn_round(context, scale);
            draw(random);
            if (is_unchanged()) continue;
            Guide const found = scorer_(trial_);
            double const loss = found.value - guide.value + hurry * (trial_.makespan - current_.makespan);
            if (found.excess <= guide.excess) learn(individual.typical_loss, loss, scale);
            double const unit = goal.is_sum() || goal.quantile > 0 || goal.setup_time > 0
                                    ? individual.typical_loss
                                : model_.has_rules() && !goal.is_bill() ? goal.makespan * model_.typical_time
                                                                        : scale / model_.tasks;
            // Where each move has its price, the walk must not wander far from the old plan.
            double const step =
                model_.minds_moves() ? clamped(model_.rules.old.move_cost, 0.05 * unit, unit) : unit;
            bool const is_best = trial_.score.beats(context.best.score);
            bool const accepted = loss + individual.penalty * scale * (found.excess - guide.excess) <=
                                  random.threshold(heat * step);
            // With ports the order also says who sends first, so it stays as it is.
            if ((accepted || is_best) && !model_.has_ports()) put_in_order(model_, trial_, scratch_);
            if (is_best) keep(trial_, context.best);
            if (accepted) {
                exchange(current_, trial_);
                guide = found;
                survey(scale);
            }
            individual.penalty =
                clamped(individual.penalty * (guide.excess > 0 ? 1 + adaptation : 1 - adaptation), 0.03, 1e4);
        } while (work() < end && !context.must_stop());
        keep(current_, individual.plan);
    }

    Size work() const { return 3 * (decoder_.work() + scorer_.work()) / 2; }

  private:
    // The temperature, in typical losses of a move.
    static constexpr double HEAT = 2.5;

    // With rules the walk cools less, and is hottest where a move can only swap tasks on their machines.
    double heat_for_rules(double progress) const {
        double const kind = model_.goal.is_sum()          ? 0.6
                            : model_.resources.words == 0 ? 3
                            : model_.rules.patience > 0   ? 2
                                                          : 0.8;
        return kind * geometric(1.5, 10, progress);
    }

    // The moves for rules mind no bills, so with those both kinds take turns.
    void survey(double scale) {
        if (model_.has_rules()) rule_moves_.survey(current_);
        if (!model_.has_rules() || model_.goal.minds_bills()) moves_.survey(current_, scale);
    }

    void draw(Random& random) {
        if (!model_.has_rules() || (model_.goal.minds_bills() && random.coin()))
            return moves_.draw(current_, trial_, random);
        moves_.draw_charges(current_, random);
        rule_moves_.draw(current_, trial_, random);
    }

    // Placing a plan from its other end closes gaps, and offers other moves.
    Guide turn_round(Context& context, double scale) {
        current_.turn_round(scratch_);
        decoder_.place(model_, current_);
        put_in_order(model_, current_, scratch_);
        Guide const guide = scorer_(current_);
        if (current_.score.beats(context.best.score)) keep(current_, context.best);
        survey(scale);
        return guide;
    }

    // Copies a plan, and turns the copy forward.
    void keep(Plan const& plan, Plan& copy) {
        copy.assign(plan);
        if (!model_.has_rules() || plan.direction == FORWARD) return;
        copy.turn_round(scratch_);
        decoder_.place(model_, copy);
        put_in_order(model_, copy, scratch_);
        scorer_(copy);
    }

    // Lines the jobs up by a random blend of their due times and their work for their weight. Each group's
    // urgency then lets it begin when the machines have done those before it.
    void queue_jobs(Random& random) {
        Goal const& goal = model_.goal;
        Span<int const> const group = model_.rules.group;
        Span<Time> const key = trial_.start;
        Span<Time> const work = trial_.finish;
        Span<int> const jobs = trial_.order;
        work.fill(0);
        key.fill(INFINITE);
        urgency_.fill(0);
        for (int const task : upto(model_.tasks)) work[group[task]] += model_.mean_time[jobs[task] = task];
        double const by_work = random.log_uniform(0.1, 100);
        double const by_due = goal.minds_lateness() ? random.share() : 0;
        for (int const job : upto(goal.jobs.size())) {
            int const own = group[goal.jobs[job][0]];
            double const weight = larger(larger(goal.job_weight[job], goal.job_flow_weight[job]), 1e-9);
            Time const due = goal.job_release[job] +
                             by_due * smaller(goal.job_due[job] - goal.job_release[job], model_.horizon);
            key[own] = smaller(due + by_work * work[own] / weight, key[own]);
            urgency_[own] = goal.job_release[job];
        }
        stable_sort(jobs, scratch_, [key](int one, int other) { return key[one] < key[other]; });
        double const width =
            random.between(0.3, 1.5) * larger(model_.tasks * model_.typical_time / goal.time_scale, 1.0);
        // A job with a deadline jumps the queue as far as it must.
        Span<Time> const latest = key;
        double const caution = random.between(1, 6);
        latest.fill(INFINITE);
        for (int const task : upto(int(goal.deadline.size())))
            latest[group[task]] =
                smaller(goal.deadline[task] - caution * work[group[task]], latest[group[task]]);
        Time begins = 0;
        for (int const own : jobs) {
            urgency_[own] = model_.horizon - larger(smaller(begins, latest[own]), urgency_[own]) - work[own];
            urgency_[own] = larger(urgency_[own], 0.0);
            begins += work[own] / width;
        }
    }

    // Places the trial. With ports, its free tasks first choose their modes as if there were none.
    bool is_unchanged() {
        if (!model_.has_ports()) return decoder_.place(model_, trial_, moves_.charges(), &current_);
        bool has_free = false;
        for (int const mode : trial_.mode) has_free |= mode == FREE;
        if (has_free) decoder_.place(unshared_, trial_, moves_.charges());
        return decoder_.place(model_, trial_);
    }

    // A sum may be nearly 0 or hold a large constant, so its temperature follows the losses that moves show.
    static void learn(double& typical, double loss, double scale) {
        constexpr double RATE = 0.01;
        if (loss > 1e-9 * scale) typical = typical > 0 ? typical * pow(loss / typical, RATE) : loss;
    }

    Model const& model_;
    Model unshared_; // The model without its ports.
    Decoder decoder_;
    Scorer scorer_;
    Moves moves_;
    RuleMoves rule_moves_;
    Starts starts_;
    Plan current_;
    Plan trial_;
    Span<int> scratch_;
    Span<Time> urgency_;
    Span<double> data_;
};

} // namespace jaxsched
