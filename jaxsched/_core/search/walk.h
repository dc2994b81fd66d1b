// The general walk, which handles every feature and every objective. It anneals whole plans, and may cross
// the limits at a penalty that grows for as long as it does.
#pragma once

#include "moves.h"
#include "starts.h"

namespace jaxsched {

class Walk {
  public:
    Walk(Model const& model, Arena& arena)
        : model_(model), unshared_(model), decoder_(model, arena), scorer_(model, arena),
          moves_(model, arena), starts_(model, arena), current_(model.tasks, arena),
          trial_(model.tasks, arena), scratch_(arena.take<int>(model.tasks)),
          data_(arena.take<double>(model.has_ports() ? model.graph[FORWARD].data.size() : 0)) {
        unshared_.transfers = {};
    }

    // Many separate lines are surest on a small problem. A large one needs all its moves in a few.
    static Policy policy(Model const& model, double work) {
        double const moves = work / (1.5 * model.tasks);
        double const lines = moves / (25 * model.tasks * model.tasks);
        return {true, int(clamped(lines, 1.0, 32.0)), 0.03, 0, 16};
    }

    // A list schedule that minds due times, bills and ports as far as there are any, each by a random amount.
    void start(Plan& plan, Context& context) {
        Random& random = context.random;
        Goal const& goal = model_.goal;
        double const noise = random.share();
        double const urgency = random.between(0, 2);
        Span<Time const> const due = goal.tardiness > 0 ? goal.due : goal.deadline;
        auto const length = [&](int task) {
            return model_.mean_time[task] * (1 + noise * noise * random.between(-0.5, 0.5));
        };
        starts_.rank(plan, FORWARD, random.between(0, model_.has_ports() ? 4 : 1.5), length, [&](int task) {
            return due.empty() ? 0 : urgency * larger(2 * goal.time_scale - due[task], 0.0);
        });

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
        plan.sort_by_start(scratch_);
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
        double const heat = HEAT * context.heat();
        double const adaptation = clamped(50.0 * model_.tasks / context.run_work, 1e-3, 0.05);
        moves_.survey(current_, scale);
        do {
            moves_.draw(current_, trial_, random);
            if (is_unchanged()) continue;
            Guide const found = scorer_(trial_);
            double const loss = found.value - guide.value + hurry * (trial_.makespan - current_.makespan);
            if (found.excess <= guide.excess) learn(individual.typical_loss, loss, scale);
            double const unit =
                goal.is_sum() || goal.quantile > 0 ? individual.typical_loss : scale / model_.tasks;
            bool const is_best = trial_.score.beats(context.best.score);
            bool const accepted = loss + individual.penalty * scale * (found.excess - guide.excess) <=
                                  random.threshold(heat * unit);
            // With ports the order also says who sends first, so it stays as it is.
            if ((accepted || is_best) && !model_.has_ports()) trial_.sort_by_start(scratch_);
            if (is_best) context.best.assign(trial_);
            if (accepted) {
                exchange(current_, trial_);
                guide = found;
                moves_.survey(current_, scale);
            }
            individual.penalty =
                clamped(individual.penalty * (guide.excess > 0 ? 1 + adaptation : 1 - adaptation), 0.03, 1e4);
        } while (work() < end && !context.must_stop());
        individual.plan.assign(current_);
    }

    Size work() const { return 3 * (decoder_.work() + scorer_.work()) / 2; }

  private:
    // The temperature, in typical losses of a move.
    static constexpr double HEAT = 2.5;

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
    Starts starts_;
    Plan current_;
    Plan trial_;
    Span<int> scratch_;
    Span<double> data_;
};

} // namespace jaxsched
