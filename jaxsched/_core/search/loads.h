// The accelerator for independent tasks, where only each mode's load counts. It anneals moves and swaps,
// scored by `sum(price * exp(load / width))`. While the width is large that is the priced work, which the
// lower bound says must be small; as it shrinks it becomes the makespan.
#pragma once

#include "../score.h"
#include "bargains.h"
#include "context.h"

namespace jaxsched {

class Loads {
  public:
    Loads(Model const& model, Arena& arena)
        : model_(model), bargains_(model, arena), decoder_(model, arena), shortest_(model.tasks, arena),
          scratch_(arena.take<int>(model.tasks)), places_(arena.take<Place>(model.tasks)),
          bins_(arena.take<Bin>(model.modes)) {}

    // Few tasks settle long before the time is up, so they get many lines.
    static Policy policy(Model const& model, double work) {
        return {true, int(clamped(work / (2e5 * model.tasks), 1.0, 16.0)), 0, 0, 0};
    }

    void start(Plan& plan, Context& context) {
        bargains_.prepare();
        plan.order.assign(model_.order);
        plan.mode.assign(bargains_.cheapest());
        offer(plan, context);
    }

    void improve(Individual& individual, Context& context) {
        Plan& plan = individual.plan;
        // A new line starts afresh. A list schedule wastes far more work than the cheapest modes do.
        if (individual.typical_loss == 0) start(plan, context);
        bargains_.prepare();
        individual.typical_loss = bargains_.unit();
        cool(context);
        load(plan);
        int const steps = 4 * larger(model_.modes, 8);
        // A step takes longer once the times are too many for the cache.
        int const a_step = model_.times.size() > 1 << 16 ? 32 : 16;
        double const end = double(work()) + smaller(context.most_work, context.run_work / FEWEST_CALLS);
        do {
            reprice();
            for (int count = 0; count < steps; ++count) step(context.random);
            work_ += Size(steps) * a_step;
        } while (double(work()) < end && *context.signal < Context::PAUSE);
        if (record_ < plan.makespan) {
            shortest_.order.assign(plan.order);
            offer(shortest_, context);
        }
        for (int const task : upto(model_.tasks)) plan.mode[task] = places_[task].mode;
        offer(plan, context);
    }

    Size work() const { return work_ + decoder_.work(); }

  private:
    static constexpr double FEWEST_CALLS = 50;
    // A step tries this many swaps with bargains of a fitting length, and this many with any tasks.
    static constexpr int LIKELY_SWAPS = 16;
    static constexpr int OTHER_SWAPS = 4;
    // `(1 + x / POWER) ^ POWER` stands in for `exp(x)`.
    static constexpr int POWER = 8;
    // From this progress on, the search only evens out the loads.
    static constexpr double LAST_STRETCH = 0.85;
    static constexpr double SURCHARGE_RATE = 0.06;
    static constexpr double SURCHARGE_DECAY = 0.001;
    static constexpr double NEAR_THE_RECORD = 0.05; // In typical times.

    struct Place {
        int mode;
        Time time;
    };

    struct Bin {
        Time load;     // When the mode ends its tasks.
        double weight; // Its price, with the surcharge.
        double energy; // Its term of the score.
        double surcharge;
        int count;
    };

    // A task goes to `target`, and its partner, if it has one, comes back.
    struct Change {
        int target;
        int partner;
        double loss;
    };

    void cool(Context const& context) {
        Time const unit = bargains_.unit();
        double const early = smaller(context.progress / LAST_STRETCH, 1.0);
        double const late = larger(context.progress - LAST_STRETCH, 0.0) / (1 - LAST_STRETCH);
        // At first even the longest task must be able to move.
        width_ = geometric(larger(5 * unit, bargains_.longest()), 0.2 * unit, early) * pow(0.01, late);
        // Among few tasks there are few small steps, so they need more heat.
        double const heat = clamped(600.0 / model_.tasks, 0.15, 5.0) * context.heat();
        temperature_ = heat * pow(3, context.progress) * pow(0.003, late) * unit / (width_ * model_.modes);
    }

    void load(Plan const& plan) {
        for (int const mode : upto(model_.modes)) bins_[mode] = {bargains_.available(mode), 0, 0, 0, 0};
        for (int const task : upto(model_.tasks)) {
            int const mode = plan.mode[task];
            places_[task] = {mode, model_.time(task, mode)};
            bins_[mode].load += places_[task].time;
            ++bins_[mode].count;
        }
        keep_record();
    }

    void keep_record() {
        record_ = 0;
        for (Bin const& bin : bins_) record_ = larger(record_, bin.count > 0 ? bin.load : 0);
        // What is only a rounding error shorter is no record.
        record_ *= 1 - 1e-12;
        too_long_ = 0;
        for (Bin const& bin : bins_) too_long_ += is_too_long(bin);
        for (int const task : upto(model_.tasks)) shortest_.mode[task] = places_[task].mode;
        work_ += (model_.tasks + model_.modes) / 16;
    }

    bool is_too_long(Bin const& bin) const { return bin.count > 0 && bin.load >= record_; }

    // A mode that comes late does not hold up the plan while it is empty.
    Time felt(Time load, int count) const { return count > 0 ? load : smaller(load, bargains_.level()); }

    // A mode that keeps passing the record grows dearer, until it gives up a task too large to trade.
    void reprice() {
        Time top = 0;
        for (Bin const& bin : bins_) top = larger(top, felt(bin.load, bin.count));
        double weights = 0;
        double sum = 0;
        for (int const mode : upto(model_.modes)) {
            Bin& bin = bins_[mode];
            double const excess =
                bin.count > 0 ? (bin.load - record_) / bargains_.unit() + NEAR_THE_RECORD : 0;
            bin.surcharge =
                (1 - SURCHARGE_DECAY) * bin.surcharge + SURCHARGE_RATE * clamped(excess, 0.0, 1.0);
            weights += bin.weight = bargains_.price(mode) * exp(bin.surcharge);
            sum += bin.weight * exp((felt(bin.load, bin.count) - top) / width_);
        }
        // The energies then sum to about 1.
        slope_ = 1 / (POWER * width_);
        floor_ = top + width_ * log(sum / weights) - POWER * width_;
        for (Bin& bin : bins_) {
            bin.weight /= weights;
            bin.energy = energy(bin, felt(bin.load, bin.count));
        }
    }

    double energy(Bin const& bin, Time load) const {
        double power = larger(load - floor_, 0.0) * slope_;
        for (int reached = 1; reached < POWER; reached *= 2) power *= power;
        return bin.weight * power;
    }

    // Tries a move and some swaps of one task, and makes the best if the Metropolis rule allows.
    void step(Random& random) {
        int task = random.below(model_.tasks);
        int target = random.below(model_.modes);
        if (random.coin())
            task = bargains_.of(target)[random.below(bargains_.size())].task;
        else if (places_[task].mode != bargains_.cheapest()[task])
            target = bargains_.cheapest()[task];
        int const source = places_[task].mode;
        Bin const& from = bins_[source];
        Time const rest = from.load - places_[task].time;
        Change best{NONE, NONE, random.threshold(temperature_) + from.energy};

        auto const consider = [&](int mode, int partner, Time source_load, Time leaving) {
            Bin const& to = bins_[mode];
            Time const target_load = to.load - leaving + model_.time(task, mode);
            double const loss = energy(from, source_load) + energy(to, target_load) - to.energy;
            if (loss < best.loss && mode != source) best = {mode, partner, loss};
        };
        auto const consider_swap = [&](int partner, Time time) {
            consider(places_[partner].mode, partner, rest + time, places_[partner].time);
        };
        consider(target, NONE, felt(rest, from.count - 1), 0);
        // The likely partners are about as long as would bring the source's load to the usual one.
        Time const room = floor_ + POWER * width_ - rest;
        int const count = smaller(LIKELY_SWAPS, bargains_.size());
        int const first = bargains_.rank(source, room) - random.below(count + 1);
        for (Bargain const& bargain :
             bargains_.of(source).slice(clamped(first, 0, bargains_.size() - count), count))
            consider_swap(bargain.task, bargain.time);
        for (int tried = 0; tried < OTHER_SWAPS; ++tried) {
            int const partner = random.below(model_.tasks);
            consider_swap(partner, model_.time(partner, source));
        }
        if (best.target == NONE) return;
        move(task, best.target);
        if (best.partner != NONE) move(best.partner, source);
        if (too_long_ == 0) keep_record();
    }

    void move(int task, int target) {
        Place& place = places_[task];
        add(bins_[place.mode], -place.time, -1);
        place = {target, model_.time(task, target)};
        add(bins_[target], place.time, 1);
    }

    void add(Bin& bin, Time time, int count) {
        too_long_ -= is_too_long(bin);
        bin.load += time;
        bin.count += count;
        bin.energy = energy(bin, felt(bin.load, bin.count));
        too_long_ += is_too_long(bin);
    }

    void offer(Plan& plan, Context& context) {
        plan.direction = FORWARD;
        decoder_.place(model_, plan);
        plan.sort_by_start(scratch_);
        plan.score = score_of_length(model_, plan.makespan);
        context.best.keep_better(plan);
    }

    Model const& model_;
    Bargains bargains_;
    Decoder decoder_;
    Plan shortest_; // Its modes are those of the record.
    Span<int> scratch_;
    Span<Place> places_;
    Span<Bin> bins_;
    Time record_ = 0;  // The least makespan of this call.
    int too_long_ = 0; // How many modes end no sooner.
    Time width_ = 0;
    Time floor_ = 0; // A load below this has no energy.
    double slope_ = 0;
    double temperature_ = 0;
    Size work_ = 0;
};

} // namespace jaxsched
