// The accelerator for graphs on unary resources. A window is a few consecutive tasks of the order, cut out
// as a small model of its own, with all that lies outside folded into heads and tails. A move then places
// only these tasks, whatever the problem's size. The window slides along, forward and backward by turns.
#pragma once

#include "starts.h"

namespace jaxsched {

class Windows {
  public:
    Windows(Model const& model, Arena& arena)
        : model_(model), width_(smaller(clamped(4 * model.modes, 32, 96), model.tasks)),
          window_(shrunk(model, width_)), decoder_(model, arena), window_decoder_(window_, arena),
          starts_(model, arena), last_(model.tasks, arena), current_(width_, arena), trial_(width_, arena),
          position_(arena.take<int>(model.tasks)), scratch_(arena.take<int>(model.tasks)),
          behind_(arena.take<Time>(model.tasks)), done_(arena.take<Time>(model.modes)),
          rest_(arena.take<Time>(model.modes)), ends_(arena.take<Time>(model.modes)),
          task_(arena.take<int>(width_)), offsets_(arena.take<int>(width_ + 1)),
          parent_(arena.take<int>(ARCS_A_TASK * width_)), data_(arena.take<double>(ARCS_A_TASK * width_)),
          choice_first_(arena.take<int>(width_)), choice_count_(arena.take<int>(width_)),
          exclusive_(arena.take<int>(width_)), is_freed_(arena.take<int>(width_)),
          times_(arena.take<Time>(Size(width_) * model.modes)), head_(arena.take<Time>(times_.size())),
          tail_(arena.take<Time>(times_.size())) {}

    // Small problems converge long before the time is up, so they get many lines, which are kept apart.
    static Policy policy(Model const& model, double work) {
        double const mixing = smaller(model.tasks / 400.0, 1.0);
        int const lines = int(clamped(work / (40 * model.tasks * model.tasks * model.modes), 1.0, 32.0));
        return {true, lines, 0.125 * mixing * mixing, 0, 8};
    }

    void start(Plan& plan, Context& context) {
        Random& random = context.random;
        double const noise = random.share();
        double const bias = random.share();
        Direction const direction = random.coin() ? FORWARD : BACKWARD;
        starts_.rank(plan, direction, random.between(0, 1.5), [&](int task) {
            return model_.mean_time[task] * (1 + noise * noise * random.between(-0.5, 0.5));
        });
        starts_.justify(decoder_, plan, 6 * bias * bias, 2);
    }

    void improve(Individual& individual, Context& context) {
        Plan& plan = individual.plan;
        // Where the first plan is within a task of the bound, only finer moves can gain.
        Time const finest = context.room * geometric(0.3, 0.07, context.progress);
        Time const unit = larger(smaller(model_.typical_time + 0.3 * model_.typical_delay, finest), 1e-300);
        // Where processors stand idle, transfers decide, and those need more heat than packing does.
        double const idle = clamped(1 - model_.least_load / larger(plan.makespan, 1e-300), 0.0, 1.0);
        temperature_ = HEAT * context.heat() * unit * sqrt(2 * idle + 1.0 / model_.modes);
        softness_ = geometric(0.5, 0.1, context.progress) * unit;
        double const a_move = model_.tasks * (4 + model_.modes / 4.0);
        moves_ = int(clamped(context.run_work / (FEWEST_CALLS * a_move), 1.0, MOST_MOVES));

        slide(plan, context);
        if (plan.makespan < context.best.makespan) {
            last_.assign(plan);
            last_.turn_round(scratch_);
            decoder_.place(model_, last_);
            offer(last_, context);
        }
        slide(plan, context);
        offer(plan, context);
    }

    Size work() const { return decoder_.work() + window_decoder_.work(); }

  private:
    // The temperature, in typical run times.
    static constexpr double HEAT = 1.44;
    // The most moves in one window, and the most tasks that one of them frees at random.
    static constexpr double MOST_MOVES = 40;
    static constexpr int MOST_FREED = 10;
    // A window ends early if it would have more arcs than this for each task that it has room for.
    static constexpr Size ARCS_A_TASK = 8;
    static constexpr double FEWEST_CALLS = 25;

    // A move frees some tasks at random, and with them those whose parents leave the mode that they shared.
    struct Move : Preference {
        static constexpr bool MEETS_RULES = false;

        Graph const& graph;
        Plan const& before;
        Span<int> is_freed;
        bool cascades;

        bool frees(Plan const& plan, int task) const {
            bool freed = is_freed[task];
            if (!cascades) return freed;
            int const own = before.mode[task];
            for (int const arc : graph.arcs(task))
                freed |=
                    (before.mode[graph.neighbour[arc]] == own) & (plan.mode[graph.neighbour[arc]] != own);
            return freed;
        }
    };

    static Model shrunk(Model model, int tasks) {
        model.tasks = tasks;
        return model;
    }

    void offer(Plan& plan, Context& context) {
        plan.sort_by_start(scratch_);
        plan.score = score_of_length(model_, plan.makespan);
        context.best.keep_better(plan);
    }

    // Places the plan again in the other direction. Its old finishes are the times that then remain.
    void slide(Plan& plan, Context& context) {
        Random& random = context.random;
        last_.finish.assign(plan.finish);
        plan.turn_round(scratch_);
        survey(plan);
        int const wanted = larger(int(ceil(random.between(0.3, 1) * width_)), 2);
        for (int fixed = 0, entered = 0; fixed < model_.tasks;) {
            int const left = model_.tasks - fixed;
            int const size = cut(plan, fixed, smaller(wanted, left));
            for (; entered < fixed + size; ++entered) {
                int const task = plan.order[entered];
                rest_[plan.mode[task]] = smaller(rest_[plan.mode[task]], behind_[task]);
            }
            anneal(context);
            // The half that starts first is final. The first window fixes any number, so that seams vary.
            int const half = larger(size / 2, 1);
            int const count = size == left ? left : fixed == 0 ? 1 + random.below(half) : half;
            commit(plan, fixed, count);
            fixed += count;
        }
        plan.makespan = 0;
        for (int const task : upto(model_.tasks))
            plan.makespan = larger(
                plan.makespan, plan.finish[task] + model_.graph[plan.direction].tail(task, plan.mode[task]));
    }

    // Notes each task's position, and what remains from the next task in the same mode on.
    void survey(Plan const& plan) {
        done_.fill(-INFINITE);
        rest_.fill(0);
        for (int turn = model_.tasks - 1; turn >= 0; --turn) {
            int const task = plan.order[turn];
            int const mode = plan.mode[task];
            position_[task] = turn;
            behind_[task] = holds(task, mode) ? rest_[mode] : INFINITE;
            if (holds(task, mode)) rest_[mode] = last_.finish[task];
        }
    }

    bool holds(int task, int mode) const {
        return model_.resources.is_exclusive[task] && model_.time(task, mode) > 0;
    }

    // Makes `window_` of the `wanted` tasks after the `fixed` ones, or of as many as fit, and returns how
    // many.
    int cut(Plan const& plan, int fixed, int wanted) {
        Graph const& graph = model_.graph[plan.direction];
        int size = 0;
        offsets_[0] = 0;
        while (size < wanted && add_arcs(graph, plan.order[fixed + size], fixed, size)) ++size;
        for (int const own : upto(size)) add_task(plan, own, {fixed, fixed + size});

        window_.tasks = size;
        window_.times = times_;
        window_.choice_first = choice_first_;
        window_.choice_count = choice_count_;
        window_.resources.is_exclusive = exclusive_;
        window_.graph[FORWARD] = {offsets_,
                                  parent_,
                                  data_,
                                  graph.latency,
                                  graph.pace,
                                  {head_, model_.modes, 1},
                                  {tail_, model_.modes, 1}};
        return size;
    }

    bool add_arcs(Graph const& graph, int task, int fixed, int own) {
        int used = offsets_[own];
        for (int const arc : graph.arcs(task)) {
            int const parent = position_[graph.neighbour[arc]] - fixed;
            if (parent < 0) continue;
            if (used == parent_.size()) return false;
            parent_[used] = parent;
            data_[used++] = graph.data[arc];
        }
        offsets_[own + 1] = used;
        return true;
    }

    void add_task(Plan const& plan, int own, Range inside) {
        int const task = task_[own] = plan.order[inside.first + own];
        int const modes = model_.modes;
        current_.order[own] = own;
        current_.mode[own] = plan.mode[task];
        choice_first_[own] = model_.choice_first[task];
        choice_count_[own] = model_.choice_count[task];
        exclusive_[own] = model_.resources.is_exclusive[task];
        times_.slice(Size(own) * modes, modes).assign(model_.times.slice(Size(task) * modes, modes));

        auto const fold = [&](Span<Time> margins, Graph const& graph, Span<Time> paths) {
            Span<Time> const margin = margins.slice(Size(own) * modes, modes);
            for (int const mode : dealt(modes)) margin[mode] = graph.head(task, mode);
            for (int const arc : graph.arcs(task)) {
                int const other = graph.neighbour[arc];
                if (inside.first <= position_[other] && position_[other] < inside.last) continue;
                for (int const mode : dealt(modes))
                    margin[mode] =
                        larger(paths[other] + model_.delay(graph, arc, plan.mode[other], mode), margin[mode]);
            }
            return margin;
        };
        fold(tail_, model_.graph[opposite(plan.direction)], last_.finish);
        Span<Time> const head = fold(head_, model_.graph[plan.direction], plan.finish);
        for (int const mode : dealt(modes))
            if (holds(task, mode)) head[mode] = larger(head[mode], done_[mode]);
    }

    void anneal(Context& context) {
        Random& random = context.random;
        int const size = window_.tasks;
        window_decoder_.place(window_, current_);
        double score = soft_makespan(current_);
        for (int count = 0; count < moves_ && !context.must_stop(); ++count) {
            trial_.mode.assign(current_.mode.slice(0, size));
            trial_.order.assign(current_.order.slice(0, size));
            is_freed_.fill(false);
            for (int freed = random.below(MOST_FREED + 1); freed > 0; --freed)
                is_freed_[random.below(size)] = true;
            int const turn = random.below(size);
            is_freed_[trial_.order[turn]] = true;
            if (random.chance(0.75)) hasten(turn, random);

            double const bias = random.share();
            Move move{{8 * bias * bias, random.share()},
                      window_.graph[FORWARD],
                      current_,
                      is_freed_,
                      random.coin()};
            if (window_decoder_.place(window_, trial_, move, &current_)) continue;
            double const threshold = score + random.threshold(temperature_);
            if (trial_.makespan > threshold) continue;
            double const found = soft_makespan(trial_);
            if (found == score || found > threshold) continue;
            score = found;
            exchange(current_, trial_);
        }
    }

    // Takes the task of this turn earlier in the order, but not before its parents.
    void hasten(int turn, Random& random) {
        Graph const& graph = window_.graph[FORWARD];
        int const task = trial_.order[turn];
        auto const is_parent = [&](int other) {
            bool found = false;
            for (int const arc : graph.arcs(task)) found |= graph.neighbour[arc] == other;
            return found;
        };
        int soonest = turn;
        while (soonest > 0 && !is_parent(trial_.order[soonest - 1])) --soonest;
        for (int const target = random.within({soonest, turn + 1}); turn > target; --turn)
            exchange(trial_.order[turn], trial_.order[turn - 1]);
    }

    // A soft maximum over the paths that leave the window. It falls whenever any long path gets shorter.
    double soft_makespan(Plan const& plan) {
        ends_.assign(done_);
        for (int const own : upto(window_.tasks))
            if (plan.finish[own] > plan.start[own])
                ends_[plan.mode[own]] = larger(ends_[plan.mode[own]], plan.finish[own]);
        Time longest = plan.makespan;
        for (int const mode : upto(model_.modes))
            longest = larger(longest, larger(ends_[mode], 0.0) + rest_[mode]);
        double const steepness = 1 / softness_;
        double weight = 0;
        for (int const mode : dealt(model_.modes))
            weight += halved((longest - larger(ends_[mode], 0.0) - rest_[mode]) * steepness);
        for (int const own : dealt(window_.tasks))
            weight += halved((longest - plan.finish[own] - window_.graph[FORWARD].tail(own, plan.mode[own])) *
                             steepness);
        return longest + softness_ * log2(sum_of_lanes(weight));
    }

    // Nearly 2 to the power of minus `times`, at a fraction of the cost.
    static double halved(double times) {
        double const capped = smaller(times, 40.0);
        int const whole = int(capped);
        double const part = capped - whole;
        return double(Size(1) << (40 - whole)) * 0x1p-40 * (1 - part * (0.67 - 0.17 * part));
    }

    // Writes the window back in the order of its starts, and makes the first `count` tasks final.
    void commit(Plan& plan, int fixed, int count) {
        Plan sorted = current_;
        sorted.order = sorted.order.slice(0, window_.tasks);
        sorted.sort_by_start(scratch_);
        for (int const turn : upto(window_.tasks)) {
            int const own = sorted.order[turn];
            int const task = task_[own];
            int const mode = plan.mode[task] = sorted.mode[own];
            plan.order[fixed + turn] = task;
            position_[task] = fixed + turn;
            plan.start[task] = sorted.start[own];
            plan.finish[task] = sorted.finish[own];
            if (turn < count && holds(task, mode)) done_[mode] = larger(done_[mode], plan.finish[task]);
        }
    }

    Model const& model_;
    int width_; // The most tasks in a window.
    Model window_;
    Decoder decoder_;
    Decoder window_decoder_;
    Starts starts_;
    Plan last_;
    Plan current_;
    Plan trial_;
    double temperature_ = 0;
    Time softness_ = 0; // The difference in length that halves a path's weight.
    int moves_ = 0;     // In each window.

    Span<int> position_;
    Span<int> scratch_;
    Span<Time> behind_;
    Span<Time> done_; // When each mode finishes its final tasks.
    Span<Time> rest_; // The time from each mode's first task after the window to the end.
    Span<Time> ends_;

    // The window's own tables.
    Span<int> task_;
    Span<int> offsets_;
    Span<int> parent_;
    Span<double> data_;
    Span<int> choice_first_;
    Span<int> choice_count_;
    Span<int> exclusive_;
    Span<int> is_freed_;
    Span<Time> times_;
    Span<Time> head_;
    Span<Time> tail_;
};

} // namespace jaxsched
