// An estimate of a quantile of the makespan when run times vary. It is the mean of a few runs plus a
// multiple of their spread, which varies far less from draw to draw than their own quantile does.
#pragma once

#include "plan.h"
#include "platform/random.h"

namespace jaxsched {

class QuantileEstimate {
  public:
    QuantileEstimate(Model const& model, Arena& arena)
        : model_(model), runs_(model.goal.samples), draws_(arena.take<float>(Size(model.tasks) * runs_)),
          times_(arena.take<float>(draws_.size())), finishes_(arena.take<float>(draws_.size())),
          ends_(arena.take<float>(runs_)), timed_for_(arena.take<int>(model.tasks)),
          last_(arena.take<int>(model.modes)) {}

    // A search that kept its draws would fit its plan to them. They come in pairs of opposite sign.
    void draw(Random& random) {
        for (Size at = 0; at < draws_.size(); ++at)
            draws_[at] = at % 2 ? -draws_[at - 1] : float(random.normal());
        timed_for_.fill(NONE);
    }

    // Each task keeps its mode and its turn, so the order must be that of the starts.
    double operator()(Plan const& plan) {
        Graph const& graph = model_.graph[FORWARD];
        last_.fill(NONE);
        ends_.fill(0);
        for (int const task : plan.order) {
            int const mode = plan.mode[task];
            Span<float> const own = row(finishes_, task);
            own.fill(float(graph.head(task, mode)));
            for (int const arc : graph.arcs(task)) {
                int const parent = graph.neighbour[arc];
                wait(own, row(finishes_, parent), float(model_.delay(graph, arc, plan.mode[parent], mode)));
            }
            if (model_.time(task, mode) > 0) {
                if (last_[mode] != NONE) wait(own, row(finishes_, last_[mode]), 0);
                last_[mode] = task;
                Span<float> const times = times_of(task, mode);
                for (int const run : dealt(runs_)) own[run] += times[run];
            }
            if (model_.graph[BACKWARD].arcs(task).size() == 0) wait(ends_, own, 0);
        }
        double mean = 0;
        double variance = 0;
        for (float const end : ends_) mean += double(end) / runs_;
        for (float const end : ends_) variance += (end - mean) * (end - mean) / runs_;
        return mean + model_.goal.deviations * sqrt(variance);
    }

  private:
    Span<float> row(Span<float> table, int task) const { return table.slice(Size(task) * runs_, runs_); }

    void wait(Span<float> own, Span<float> other, float delay) const {
        for (int const run : dealt(runs_)) own[run] = larger(other[run] + delay, own[run]);
    }

    Span<float> times_of(int task, int mode) {
        Span<float> const times = row(times_, task);
        if (timed_for_[task] == mode) return times;
        timed_for_[task] = mode;
        auto const noise = float(model_.goal.noise(task, mode));
        for (int const run : dealt(runs_))
            times[run] = float(model_.time(task, mode)) * expf(noise * (row(draws_, task)[run] - noise / 2));
        return times;
    }

    Model const& model_;
    int runs_;
    Span<float> draws_; // These three are `[n, runs]`.
    Span<float> times_;
    Span<float> finishes_;
    Span<float> ends_;
    Span<int> timed_for_; // The mode for which each task's row of times holds.
    Span<int> last_;      // Each mode's latest task.
};

} // namespace jaxsched
