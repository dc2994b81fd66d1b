// Makes a model and plans of the arrays that Python passes, and checks every size and every index.
#pragma once

#include <cstdint>
#include <vector>

#include "plan.h"
#include "platform/arguments.h"
#include "timelines/grid.h"

namespace jaxsched {

class ModelReader {
  public:
    // With a `shift`, the model is for a copy of the arrays that lies so many bytes further on, as on a GPU.
    explicit ModelReader(Arguments const& arguments, Word shift = 0)
        : in_(arguments), shift_(shift), n_(in_.number<int>("tasks")), m_(in_.number<int>("modes")),
          k_(in_.number<int>("machines")) {
        Arguments::require(n_ > 0 && m_ > 0 && m_ < 46'000 && k_ > 0, "a count", "is out of range");
    }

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
        model.resources = resources();
        model.transfers = transfers();
        model.tariff = tariff();
        model.goal = goal();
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
        bool const is_plain =
            !model.graph[FORWARD].has_delays() && !model.has_ports() && model.resources.running_mode.empty();
        Arguments::require(is_plain && head + longest < model.resources.grid_length, "grid_length",
                           "does not hold");
    }

    double number(char const* name) const { return in_.number<double>(name); }
    Size size_of(char const* name) const { return in_.array<int>(name).size(); }
    Span<double const> floats(char const* name, Size size) const {
        return shifted(in_.array<double const>(name, size));
    }
    template <class... Sizes> Span<Word const> words_of(char const* name, Sizes... size) const {
        return shifted(in_.array<Word const>(name, size...));
    }
    Span<int const> indices(char const* name, Size size, Size end, int least = 0) const {
        return shifted(in_.indices(name, size, end, least));
    }
    int count(char const* name, Size end, int least = 0) const { return in_.indices(name, 1, end, least)[0]; }

    template <class T> Span<T> shifted(Span<T> values) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may be a GPU's.
        return {reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(values.begin()) + shift_),
                values.size()};
    }

    Span<double const> optional(char const* name, Size size) const {
        return floats(name, in_.array<double>(name).empty() ? 0 : size);
    }

    // It holds one number, one for each task, one for each mode, or all `[n, m]`.
    Table table(char const* name) const {
        Size const size = in_.array<double>(name).size();
        if (size == 1 || size == n_) return {floats(name, size), size == 1 ? 0 : 1, 0};
        if (size == m_) return {floats(name, size), 0, 1};
        return {floats(name, Size(n_) * m_), m_, 1};
    }

    // Each array holds the forward half and then the backward half.
    Graph graph(Direction direction) const {
        Size const arcs = size_of("neighbour") / 2;
        auto const half = [&](auto both) {
            return both.slice(direction * (both.size() / 2), both.size() / 2);
        };
        Graph graph;
        graph.offsets = half(indices("offsets", 2 * (Size(n_) + 1), arcs + 1));
        graph.neighbour = half(indices("neighbour", 2 * arcs, n_));
        graph.data = half(floats("data", 2 * arcs));
        graph.latency = half(optional("latency", 2 * Size(m_) * m_));
        graph.pace = half(floats("pace", 2 * graph.latency.size()));
        graph.head = table(direction == FORWARD ? "head" : "tail");
        graph.tail = table(direction == FORWARD ? "tail" : "head");
        return graph;
    }

    Resources resources() const {
        Resources resources;
        resources.is_exclusive = indices("is_exclusive", n_, 2);
        resources.share = floats("share", n_);
        resources.guard = words_of("guard");
        Size const words = resources.words = int(resources.guard.size());
        resources.need = words_of("need", n_ * words);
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

    Tariff tariff() const {
        Tariff tariff;
        tariff.cores = floats("cores", n_);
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
        goal.weight = floats("weight", n_);
        goal.due = floats("due", n_);
        goal.released = floats("released", n_);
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

    Arguments const& in_;
    Word shift_;
    int n_;
    int m_;
    int k_;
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
        for (int const arc : model.graph[FORWARD].arcs(task))
            Arguments::require(has_come[model.graph[FORWARD].neighbour[arc]], "order", "is not topological");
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
    write("score", Span<double>(score, 3));
}

} // namespace jaxsched
