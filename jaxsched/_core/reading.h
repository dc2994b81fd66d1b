// Makes a model and plans of the arrays that Python passes, and checks every size and every index.
#pragma once

#include <vector>

#include "plan.h"
#include "reading_rules.h"
#include "timelines/grid.h"

namespace jaxsched {

class ModelReader : Reader {
  public:
    using Reader::Reader;

    Model read() const {
        Model model;
        model.tasks = n_;
        model.modes = m_;
        model.machines = k_;
        model.times = floats("times", Size(n_) * m_);
        model.choice = indices("choice", size_of("choice"), m_);
        model.choice_first = indices("choice_first", n_, model.choice.size());
        model.choice_count = indices("choice_count", n_, m_ + 1, 1);
        for (int const task : upto(shift_ == 0 ? n_ : 0))
            Arguments::require(Size(model.choice_first[task]) + model.choice_count[task] <=
                                   model.choice.size(),
                               "choice", "is too short");
        model.machine = indices("machine", m_, k_);
        model.order = indices("topological", n_, n_);
        model.prices = optional("prices", m_);
        model.graph[FORWARD] = graph(FORWARD);
        model.graph[BACKWARD] = graph(BACKWARD);
        model.rules = RulesReader(in_, shift_).read();
        model.resources = resources(model.rules.ways);
        model.transfers = transfers();
        model.tariff = tariff(model.rules.ways);
        model.goal = goal();
        model.line = line(model.goal);
        model.urgency = floats("urgency", n_);
        model.mean_time = floats("mean_time", n_);
        model.mean_latency = number("mean_latency");
        model.mean_pace = number("mean_pace");
        model.typical_time = number("typical_time");
        model.typical_delay = number("typical_delay");
        model.least_load = number("least_load");
        model.horizon = number("horizon");
        if (model.resources.grid_length > 0 && shift_ == 0) require_grid(model);
        return model;
    }

  private:
    // Times are indices into a grid, so even all tasks in turn must end within it.
    static void require_grid(Model const& model) {
        Time head = 0;
        Time longest = 0;
        for (int const task : upto(model.tasks)) {
            Time own = 0;
            for (int const mode : model.choices(task)) {
                head = larger(head,
                              model.graph[FORWARD].head(task, mode) + model.graph[BACKWARD].head(task, mode));
                own = larger(own, model.time(task, mode));
            }
            longest += own <= GridTimelines::LONGEST ? own : INFINITE;
        }
        bool const is_plain = !model.graph[FORWARD].has_delays() && !model.has_ports() &&
                              model.resources.running_mode.empty() &&
                              (!model.has_rules() || model.rules.is_reversible);
        Arguments::require(is_plain && head + longest < model.resources.grid_length, "grid_length",
                           "does not hold");
    }

    Graph graph(Direction direction) const {
        Size const arcs = size_of("neighbour") / 2;
        auto const half = [&](auto both) { return Reader::half(both, direction); };
        Graph graph;
        graph.offsets = half(indices("offsets", 2 * (Size(n_) + 1), arcs + 1));
        graph.neighbour = half(indices("neighbour", 2 * arcs, n_));
        graph.data = half(floats("data", 2 * arcs));
        graph.latency = half(optional("latency", 2 * Size(m_) * m_));
        graph.pace = half(floats("pace", 2 * graph.latency.size()));
        Arguments::require(m_ < 46'000 || !graph.has_delays(), "modes", "are too many for a table of links");
        graph.head = table(direction == FORWARD ? "head" : "tail");
        graph.tail = table(direction == FORWARD ? "tail" : "head");
        return graph;
    }

    Resources resources(Size ways) const {
        Resources resources;
        resources.is_exclusive = indices("is_exclusive", n_, 2);
        resources.share = floats("share", n_);
        resources.guard = words_of("guard");
        Size const words = resources.words = int(resources.guard.size());
        resources.need = words_of("need", n_ * ways * words);
        resources.capacity = words_of("capacity");
        resources.limited = words_of("limited", resources.capacity.size());
        resources.profile = indices("profile", m_ * words, resources.capacity.size());
        resources.running_mode = indices("running_mode", size_of("running_mode"), m_);
        resources.running_until = floats("running_until", resources.running_mode.size());
        resources.running_need = words_of("running_need", resources.running_mode.size() * words);
        resources.gaps = count("gaps", 1 << 24, 1);
        resources.stretches = count("stretches", 1 << 24, 2);
        resources.grid_length = count("grid_length", 1 << 24);
        return resources;
    }

    Transfers transfers() const {
        Size const items = size_of("item_child");
        if (items == 0) return {};
        return {indices("item_offsets", n_ + 1, items + 1), indices("item_child", items, n_),
                shifted(in_.array<int const>("item_parcel", items)), floats("item_size", items),
                floats("port_pace", k_)};
    }

    Tariff tariff(Size ways) const {
        Tariff tariff;
        tariff.cores = floats("cores", n_ * ways);
        tariff.price = floats("price", m_);
        tariff.power = floats("power", m_);
        tariff.rent = floats("rent", k_);
        tariff.billing_period = floats("billing_period", k_);
        tariff.idle_power = floats("idle_power", k_);
        tariff.transfer_price = optional("transfer_price", Size(m_) * m_);
        tariff.has_rent = in_.number<int>("has_rent") != 0;
        return tariff;
    }

    Goal goal() const {
        Goal goal;
        goal.makespan = number("makespan");
        goal.cost = number("cost");
        goal.energy = number("energy");
        goal.tardiness = number("tardiness");
        goal.flow_time = number("flow_time");
        goal.quantile = number("quantile");
        goal.late_jobs = number("late_jobs");
        goal.max_lateness = number("max_lateness");
        goal.setup_time = number("setup_time");
        goal.job_weight = floats("job_weight");
        Size const jobs = goal.job_weight.size();
        Arguments::require(jobs > 0 || !goal.is_sum(), "job_weight", "is empty");
        goal.jobs = lists("job_offsets", "job_tasks", jobs, n_);
        goal.job_flow_weight = floats("job_flow_weight", jobs);
        goal.job_due = floats("job_due", jobs);
        goal.job_release = floats("job_release", jobs);
        goal.due = floats("due", n_);
        goal.noise = table("noise");
        goal.deviations = number("deviations");
        goal.samples = count("samples", 1 << 24);
        goal.rewards_waiting = in_.number<int>("rewards_waiting") != 0;
        goal.deadline = optional("deadline", n_);
        goal.budget = number("budget");
        goal.least = number("least");
        goal.time_scale = number("time_scale");
        goal.money_scale = number("money_scale");
        return goal;
    }

    Line line(Goal const& goal) const {
        Size const tasks = size_of("line_task");
        int const stages = count("line_stages", n_ + 1, 1);
        Arguments::require(tasks == 0 || (tasks == n_ && n_ % stages == 0), "line_task",
                           "has the wrong size");
        return {stages, indices("line_task", tasks, n_),
                indices("line_job", goal.is_sum() ? tasks / stages : 0, goal.jobs.size(), NONE),
                flag("never_waits")};
    }
};

// Reads the modes and the order of the plan in row `row` of `rows`. A task is free where its mode cannot be.
inline void read_plan(Arguments const& in, Model const& model, Plan& plan, Size row = 0, Size rows = 1) {
    Size const tasks = model.tasks;
    plan.direction = FORWARD;
    plan.mode.assign(in.array<int>("mode", rows * tasks).slice(row * tasks, tasks));
    plan.order.assign(in.array<int>("order", rows * tasks).slice(row * tasks, tasks));
    std::vector<bool> has_come(tasks);
    for (int const task : plan.order) {
        Arguments::require(0 <= task && task < tasks && !has_come[task], "order", "is no permutation");
        for (int const arc : model.precedence(FORWARD).arcs(task))
            Arguments::require(has_come[model.precedence(FORWARD).neighbour[arc]], "order",
                               "is not topological");
        has_come[task] = true;
        int& mode = plan.mode[task];
        if (mode < 0 || mode >= model.modes || !model.allows(task, mode)) mode = FREE;
    }
}

inline void write_plan(Arguments const& out, Plan const& plan, Size row = 0, Size rows = 1) {
    auto const write = [&](char const* name, auto values) {
        using Value = std::remove_reference_t<decltype(values[0])>;
        out.array<Value>(name, rows * values.size()).slice(row * values.size(), values.size()).assign(values);
    };
    double score[] = {plan.score.excess, plan.score.value, plan.score.makespan};
    write("mode", plan.mode);
    write("order", plan.order);
    write("start", plan.start);
    write("finish", plan.finish);
    Time breach = plan.breach.time;
    write("score", Span<double>(score, 3));
    write("breach", Span<Time>(&breach, 1));
}

} // namespace jaxsched
