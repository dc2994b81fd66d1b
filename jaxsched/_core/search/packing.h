// The accelerator for the makespan with cumulative resources. A try takes a span of time from a mate,
// changes a few tasks, and places all in both directions by turns: forward-backward improvement.
#pragma once

#include "starts.h"

namespace jaxsched {

class Packing {
  public:
    Packing(Model const& model, Arena& arena)
        : model_(model), decoder_(model, arena), starts_(model, arena), trial_(model.tasks, arena),
          sort_(model.tasks, arena), key_(arena.take<Time>(model.tasks)),
          scratch_(arena.take<int>(model.tasks)) {}

    // With one mode only the order is open, and children are many. With several, lines anneal.
    static Policy policy(Model const& model, double work) {
        double const passes = work / model.tasks;
        if (model.modes > 1) return {true, int(clamped(passes / (400 * model.tasks), 1.0, 8.0)), 0.1, 0, 8};
        return {false, int(clamped(sqrt(passes) / 10, 4.0, 256.0)), 0, 0.28, 1};
    }

    void start(Plan& plan, Context& context) {
        Random& random = context.random;
        double const noise = random.share();
        double const width = random.share();
        starts_.rank(plan, random.coin() ? FORWARD : BACKWARD, 1, [&](int task) {
            // A task that holds much counts as longer.
            double const weight = pow(model_.resources.share[task], 2 * width * width);
            return model_.mean_time[task] * weight * exp(4 * noise * noise * random.between(-1, 1));
        });
        starts_.justify(decoder_, plan, random.between(0, 4), 1);
    }

    void improve(Individual& individual, Context& context) {
        Plan& plan = individual.plan;
        Random& random = context.random;
        bool const anneals = model_.modes > 1;
        double const temperature = anneals ? HEAT * context.heat() * heat_unit(context) : 0;
        Time const parents = plan.makespan;
        Direction direction = random.coin() ? FORWARD : BACKWARD;
        int const tries = int(clamped(context.most_work / (2 * model_.tasks), 1.0,
                                      double(anneals ? TRIES_A_LINE : TRIES_A_CHILD)));
        for (int count = 0; count < tries && !context.must_stop(); ++count) {
            // A child of the elite keeps its first try, and so leaves its parent.
            Time const threshold =
                !anneals && count == 0 ? INFINITE : plan.makespan + random.threshold(temperature);
            draft(plan, random.chance(anneals ? 0.8 : 0.5) ? opposite(direction) : direction, context);
            // Only a try that comes within part of a task of its parents is worth a second pass.
            Time const promising =
                smaller(parents, plan.makespan) + (anneals ? 0.3 : 0.8) * model_.typical_time;
            decoder_.place(model_, trial_, Preference{anneals ? random.share() : 0});
            if (trial_.makespan <= promising || threshold == INFINITE) turn_and_place(random);
            if (anneals && trial_.makespan <= smaller(parents, plan.makespan)) turn_and_place(random);
            // Going backward, the tasks that began earlier are not seen.
            if (trial_.direction == BACKWARD && !model_.resources.running_mode.empty())
                turn_and_place(random);
            if (trial_.makespan > threshold) continue;
            direction = trial_.direction;
            keep(plan);
            context.best.keep_better(plan);
        }
        plan.sort_by_start(scratch_);
    }

    Size work() const { return decoder_.work(); }

  private:
    // The temperature, in typical run times.
    static constexpr double HEAT = 1.44;
    static constexpr int TRIES_A_LINE = 64;
    static constexpr int MOST_CHANGES = 4;
    // The host must take in each child of a GPU, so a warp goes on with one until the launch ends.
    static constexpr int TRIES_A_CHILD = ON_GPU ? 256 : 8;
    // Ties in time are broken by up to this share of each task's own time.
    static constexpr double JITTER = 1.0 / 64;

    // A line that has few tries for each task has no time to make up for the losses that it accepts.
    Time heat_unit(Context const& context) const {
        constexpr double AMPLE_WORK = 750;
        double const ample = context.run_work / (AMPLE_WORK * model_.tasks * model_.tasks);
        return clamped(ample, 0.1, 1.0) * smaller(model_.typical_time, context.room);
    }

    // When a task of a plan has its turn, in the same direction of time or in the opposite one.
    static Time key_of(Plan const& plan, int task, Direction direction, double jitter) {
        Time const step = JITTER * jitter * (plan.finish[task] - plan.start[task]);
        return direction == plan.direction ? plan.start[task] + step : step - plan.finish[task];
    }

    // The keys are the times of a plan of this length, in the trial's direction or, if `turned`, against it.
    void sort_by_key(Time makespan, bool turned) {
        sort_(trial_.order, key_, turned ? -makespan : 0, makespan);
    }

    void turn_and_place(Random& random) {
        Direction const direction = opposite(trial_.direction);
        for (int const task : dealt(model_.tasks))
            key_[task] = key_of(trial_, task, direction, random.after(task).share());
        random = random.after(model_.tasks);
        trial_.direction = direction;
        reverse(trial_.order);
        sort_by_key(trial_.makespan, true);
        decoder_.place(model_, trial_);
    }

    // Inside a span of time, the mate's modes and order hold.
    void draft(Plan const& plan, Direction direction, Context& context) {
        Random& random = context.random;
        bool const several = model_.modes > 1;
        Plan const& mate = context.mate();
        bool const crosses = random.chance((several ? 1 : 2) * context.parameters.crossover_rate);
        bool const frees = several && random.chance(0.5);
        Time const width = plan.makespan * (several ? 0.3 : 0.7) * random.between(0.2, 1.2);
        Time const opens =
            random.between(-width, plan.makespan) - (direction == BACKWARD ? plan.makespan : 0);
        for (int const task : dealt(model_.tasks)) {
            double const jitter = random.after(task).share();
            Time const own = key_of(plan, task, direction, jitter);
            bool const inside = (opens <= own) & (own < opens + width);
            Time const theirs = clamped(key_of(mate, task, direction, jitter), opens, opens + width);
            // Which tasks are inside cannot be foreseen, so they are picked by an index and not by a branch.
            Time const keys[] = {own, crosses ? theirs : own};
            int const modes[] = {plan.mode[task], frees ? FREE : (crosses ? mate : plan).mode[task]};
            key_[task] = keys[inside];
            trial_.mode[task] = modes[inside];
        }
        random = random.after(model_.tasks);
        trial_.direction = direction;
        trial_.order.assign(plan.order);
        if (direction == BACKWARD) reverse(trial_.order);
        mutate(random);
        sort_by_key(plan.makespan, direction == BACKWARD);
    }

    // Frees some tasks that are near each other in the order, sends them elsewhere, or moves their keys.
    void mutate(Random& random) {
        int const tasks = model_.tasks;
        int const centre = random.below(tasks);
        double const near = random.share();
        int const reach = smaller(8 + int(2 * near * near * tasks), tasks);
        int const low = clamped(centre - reach / 2, 0, tasks - reach);
        for (int count = random.below(MOST_CHANGES + 1); count > 0; --count) {
            int const task = trial_.order[low + random.below(reach)];
            int const other = trial_.order[centre];
            Time const own = key_[task];
            trial_.mode[task] = FREE;
            switch (random.below(4)) {
            case 0: trial_.mode[task] = model_.choices(task)[random.below(model_.choice_count[task])]; break;
            case 1: move_key(task, own + 3 * model_.typical_time * random.between(-1, 1)); break;
            case 2:
                trial_.mode[other] = FREE;
                move_key(task, key_[other]);
                move_key(other, own);
                break;
            default: break;
            }
        }
    }

    // Keys must not fall along an edge.
    void move_key(int task, Time key) {
        Graph const& inward = model_.graph[trial_.direction];
        Graph const& outward = model_.graph[opposite(trial_.direction)];
        for (int const arc : inward.arcs(task)) key = larger(key, key_[inward.neighbour[arc]]);
        for (int const arc : outward.arcs(task)) key = smaller(key, key_[outward.neighbour[arc]]);
        key_[task] = key;
    }

    // A backward try is kept as it is, with all its tasks late, but in forward time.
    void keep(Plan& plan) {
        plan.assign(trial_);
        plan.score = score_of_length(model_, plan.makespan);
        if (plan.direction == BACKWARD) {
            for (int const task : dealt(model_.tasks)) {
                plan.start[task] = plan.makespan - trial_.finish[task];
                plan.finish[task] = plan.makespan - trial_.start[task];
            }
            plan.direction = FORWARD;
            reverse(plan.order);
        }
    }

    Model const& model_;
    Decoder decoder_;
    Starts starts_;
    Plan trial_;
    KeySort sort_;
    Span<Time> key_;
    Span<int> scratch_;
};

} // namespace jaxsched
