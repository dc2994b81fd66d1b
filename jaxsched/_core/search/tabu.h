// The accelerator for shops, where the order on each machine is harder to choose than the machines.
//
// A block is a run of tasks in one queue along a critical path. A task goes to an end of its block, an end
// comes to it, or it goes to the best place in another queue. Each move is judged by the longest path
// through the tasks that change places, and the best that is not tabu is made even if it loses.
#pragma once

#include "queues.h"
#include "starts.h"

namespace jaxsched {

class Tabu {
  public:
    Tabu(Model const& model, Arena& arena)
        : model_(model), decoder_(model, arena), starts_(model, arena), queues_(model, arena),
          path_(arena.take_near<int>(model.tasks)), scratch_(arena.take<int>(model.tasks)),
          weight_(arena.take<double>(model.tasks)),
          until_(arena.take_near<int>(1 << (arena.has_near() ? NEAR_HASH_BITS : HASH_BITS))) {}

    static Policy policy(Model const& model, double work) {
        double const walks = work / model.tasks / steps_for(model, work);
        return {false, int(clamped(sqrt(walks) / 1.8, 2.0, 64.0)), 0, 0.4, 1};
    }

    void start(Plan& plan, Context& context) {
        Random& random = context.random;
        starts_.rank(plan, FORWARD, 1,
                     [&](int task) { return model_.mean_time[task] * random.between(0, 2); });
        decoder_.place(model_, plan, Preference{random.between(0, 3)});
        plan.sort_by_start(scratch_);
        walk(plan, context);
    }

    void improve(Individual& individual, Context& context) {
        if (context.random.chance(2 * context.parameters.crossover_rate))
            cross(individual.plan, context.mate(), context.random);
        walk(individual.plan, context);
    }

    Size work() const { return decoder_.work() + walked_; }

  private:
    // A move stays tabu for this many steps, and up to twice as many more.
    static constexpr int TENURE = 5;
    // The tabu list is a hash table. On a GPU a larger one would leave room for fewer warps.
    static constexpr int HASH_BITS = 13;
    static constexpr int NEAR_HASH_BITS = 10;
    static constexpr int STEPS_A_PLACEMENT = 3;
    // No task passes more than this many others, or a step would be quadratic in a long block.
    static constexpr int REACH = 64;

    // What one step knows, and the best move that a lane has seen.
    struct Step {
        Random random;
        int number;
        Time makespan;
        Time shortest; // A tabu move is allowed if it promises to beat this.
        Time noise;    // Up to this much is added to each estimate.
        double bias;   // How much a change of mode minds the run time.
        double score = INFINITE;
        Insertion move = {NONE, NONE, NONE};
        int source = NONE; // For a move in one queue, its two ends in the path.
        int target = NONE;
        int work = 0;

        // A tabu move is a last resort, and a random one.
        bool takes(Time estimate, bool is_tabu, double surcharge = 0) {
            bool const barred = is_tabu && estimate >= shortest * (1 - 1e-12);
            double const own =
                estimate + surcharge + (barred ? makespan * (4 + random.share()) : noise * random.share());
            bool const is_better = own < score;
            score = smaller(own, score);
            return is_better;
        }

        // Gives all lanes the best move of any.
        void agree() {
            int const best = lane_of_least(score);
            score = Lanes::of(best, score);
            move = {Lanes::of(best, move.task), Lanes::of(best, move.mode), Lanes::of(best, move.before)};
            source = Lanes::of(best, source);
            target = Lanes::of(best, target);
            work = sum_of_lanes(work);
        }
    };

    static double steps_for(Model const& model, double work) {
        return clamped(6 * sqrt(work / model.tasks), 16.0, 1e6);
    }

    // Blends the parents' finishes. Each job, which is all that descends from one task, has its own weight.
    void cross(Plan& plan, Plan const& mate, Random& random) {
        Graph const& graph = model_.graph[FORWARD];
        double const share = random.between(0, 1.6);
        for (int const task : plan.order) {
            Range const arcs = graph.arcs(task);
            double const weight =
                arcs.size() > 0 ? weight_[graph.neighbour[arcs.first]] : smaller(share * random.share(), 1.0);
            Time blend = (1 - weight) * plan.finish[task] + weight * mate.finish[task];
            for (int const arc : arcs) blend = larger(blend, plan.finish[graph.neighbour[arc]]);
            weight_[task] = weight;
            plan.start[task] = plan.finish[task] = blend;
            if (random.chance(weight)) plan.mode[task] = mate.mode[task];
        }
        plan.sort_by_start(scratch_);
    }

    // Leaves the plan as the latest of the shortest ones on the way.
    void walk(Plan& plan, Context& context) {
        Random& random = context.random;
        Parameters const& parameters = context.parameters;
        double const heat = parameters.temperature +
                            context.progress * (parameters.final_temperature - parameters.temperature);
        double const bias = random.share();
        // The work of a generation is cut into equal walks, so that no island waits for another.
        double const wanted = steps_for(model_, context.run_work) * model_.tasks;
        Size const allowed = Size(context.most_work / ceil(context.most_work / wanted)) + 1;
        Size const began = queues_.work() + work_;
        auto const spent = [&] { return (queues_.work() + work_ - began) / STEPS_A_PLACEMENT; };
        Time shortest = INFINITE;
        until_.fill(0);
        queues_.read(plan);
        for (int number = 0;; ++number) {
            Time const makespan = queues_.makespan();
            if (makespan <= shortest) queues_.write(plan);
            shortest = smaller(makespan, shortest);
            if (spent() >= allowed || context.must_stop()) break;
            Step step{Random(random.bits() + Lanes::own()), number, makespan, shortest,
                      heat * model_.typical_time,           bias};
            choose(step, trace_critical_path(makespan, random));
            if (step.score == INFINITE) break;
            forbid(step, number + 1 + TENURE + random.below(2 * TENURE));
            queues_.apply(step.move);
        }
        walked_ += spent();
        decoder_.place(model_, plan);
        plan.sort_by_start(scratch_);
        plan.score = score_of_length(model_, plan.makespan);
        context.best.keep_better(plan);
    }

    // The critical path is the end of `path_`, from `begin` on.
    void choose(Step& step, int begin) {
        auto const is_joined = [&](int at) { return queues_[path_[at - 1]].beside[BACKWARD] == path_[at]; };
        int first = begin;
        int last = NONE;
        for (int const at : dealt(begin, model_.tasks)) {
            if (at > last) {
                for (first = at; first > begin && is_joined(first);) --first;
                for (last = at; last + 1 < model_.tasks && is_joined(last + 1);) ++last;
            }
            if (at == first) continue;
            consider(step, at, first);
            if (at > first + 1) consider(step, first, at);
            if (at < last) consider(step, at, last);
            if (at < last - 1) consider(step, last, at);
        }
        for (int const at : dealt(begin, model_.tasks))
            for (int const mode : model_.choices(path_[at]))
                if (mode != queues_[path_[at]].mode) consider_elsewhere(step, path_[at], mode);
        step.agree();
        work_ += step.work;
    }

    // Fills the end of `path_` with a random critical path, and returns where that begins.
    int trace_critical_path(Time makespan, Random& random) {
        int next = NONE;
        int ties = 0;
        auto const offer = [&](int task) {
            ++ties;
            next = ties == 1 || random.below(ties) == 0 ? task : next;
        };
        Span<int> const sinks = queues_.sinks();
        for (int base = 0; base < sinks.size(); base += Lanes::COUNT) {
            int const at = base + Lanes::own();
            Votes ends = Lanes::vote(at < sinks.size() && queues_[sinks[at]].path[FORWARD] == makespan);
            for (; ends != 0; ends &= ends - 1) offer(sinks[base + Lanes::first(ends)]);
        }
        int begin = model_.tasks;
        while (next != NONE && begin > 0) {
            int const task = path_[--begin] = next;
            Queues::Node const& node = queues_[task];
            int const before = node.beside[FORWARD];
            Time const start = larger(node.ready[FORWARD], queues_[before].path[FORWARD]);
            next = NONE;
            ties = 0;
            if (before != queues_.none && queues_[before].path[FORWARD] == start) offer(before);
            if (node.ready[FORWARD] < start) continue;
            queues_.each_neighbour(FORWARD, task, node.mode, [&](int parent, Time delay) {
                if (queues_[parent].path[FORWARD] + delay == start) offer(parent);
            });
        }
        work_ += model_.tasks - begin;
        return begin;
    }

    // The task at `source` in the path passes all up to the one at `target`, which is in the same block.
    void consider(Step& step, int source, int target) {
        int const task = path_[source];
        int const low = smaller(source, target);
        int const high = larger(source, target);
        bool const later = target > source;
        if (high - low > REACH || may_close_cycle(task, path_[target], later ? BACKWARD : FORWARD)) return;

        Time finish = queues_[queues_[path_[low]].beside[FORWARD]].path[FORWARD];
        Time longest = 0;
        auto const run = [&](Queues::Node const& node) {
            finish = larger(finish, node.ready[FORWARD]) + node.time;
            longest = larger(longest, finish + node.ready[BACKWARD]);
        };
        Range const passed = later ? Range{low + 1, high + 1} : Range{low, high};
        if (!later) run(queues_[task]);
        for (int const at : passed) run(queues_[path_[at]]);
        if (later) run(queues_[task]);
        int const after = queues_[path_[high]].beside[BACKWARD];
        Time const estimate = larger(longest, finish + queues_[after].path[BACKWARD]);
        step.work += 1 + passed.size() / 8;
        if (estimate >= step.score) return;

        bool is_tabu = false;
        for (int const at : passed)
            is_tabu |= (later ? until(path_[at], task) : until(task, path_[at])) > step.number;
        if (!step.takes(estimate, is_tabu)) return;
        step.move = {task, queues_[task].mode, later ? after : path_[low]};
        step.source = source;
        step.target = target;
    }

    // Whether a path may join a neighbour of the task to the one that it is to pass. Sums round alike along
    // a path, so both tests hold exactly wherever there is one.
    bool may_close_cycle(int task, int passed, Direction side) const {
        Queues::Node const& far = queues_[passed];
        bool may = false;
        queues_.each_neighbour(side, task, 0, [&](int other, Time) {
            Queues::Node const& near = queues_[other];
            may |= other == passed;
            may |= (near.path[opposite(side)] + far.time <= far.path[opposite(side)]) &
                   (far.path[side] + near.time <= near.path[side]);
        });
        return may;
    }

    // Tries the places in another queue that close no cycle. What ends after all the task's parents is no
    // ancestor, and what has a longer tail than all its children is no descendant.
    void consider_elsewhere(Step& step, int task, int mode) {
        Queues::Node const& node = queues_[task];
        Time const ready = queues_.ready(FORWARD, task, mode);
        Time const rest = queues_.ready(BACKWARD, task, mode);
        Time const time = model_.time(task, mode);
        double const surcharge = step.bias * (time - node.time);
        step.work += 2;
        if (ready + time + rest + surcharge >= step.score) return;

        Time parents = 0;
        queues_.each_neighbour(FORWARD, task, mode, [&](int other, Time) {
            parents = larger(parents, queues_[other].path[FORWARD]);
        });
        int before = queues_.none;
        int after = time > 0 ? queues_.first(mode) : queues_.none;
        for (; after != queues_.none && queues_[after].path[FORWARD] <= parents;
             after = queues_[after].beside[BACKWARD])
            before = after;
        // Only a task too short to show in a sum can end so early and still be a descendant.
        if (before != queues_.none &&
            node.path[FORWARD] + queues_[before].time <= queues_[before].path[FORWARD])
            return;

        Time least = INFINITE;
        int best = after;
        for (;; before = after, after = queues_[after].beside[BACKWARD]) {
            Time const tail = queues_[after].path[BACKWARD];
            Time const estimate = larger(ready, queues_[before].path[FORWARD]) + time + larger(rest, tail);
            best = estimate < least ? after : best;
            least = smaller(estimate, least);
            if (tail <= rest) break;
        }
        step.work += 8;
        if (!step.takes(least, until(task, queues_.none + mode) > step.number, surcharge)) return;
        step.move = {task, mode, best};
        step.source = step.target = NONE;
    }

    // Forbids undoing the step's move before the step `expiry`.
    void forbid(Step const& step, int expiry) {
        int const task = step.move.task;
        if (step.source == NONE) until(task, queues_.none + queues_[task].mode) = expiry;
        for (int const at : dealt(step.source + 1, step.target + 1)) until(task, path_[at]) = expiry;
        for (int const at : dealt(step.target, step.source)) until(path_[at], task) = expiry;
    }

    // The step before which `first` may not come before `second` again, or not return to a mode.
    int& until(int first, int second) {
        unsigned const mixed = unsigned(first) * 0x9E3779B1U + unsigned(second) * 0x85EBCA6BU;
        return until_[mixed * 0x9E3779B1U >> (32 - HASH_BITS) & (until_.size() - 1)];
    }

    Model const& model_;
    Decoder decoder_;
    Starts starts_;
    Queues queues_;
    Span<int> path_;
    Span<int> scratch_;
    Span<double> weight_;
    Span<int> until_;
    Size work_ = 0; // In small steps, and not in tasks placed.
    Size walked_ = 0;
};

} // namespace jaxsched
