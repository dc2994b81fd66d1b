// What the model's prices say about independent tasks: each task's cheapest mode, and each mode's bargains,
// which are the tasks that lose least by joining or leaving it. All of it follows from the model alone.
#pragma once

#include "../model.h"
#include "../platform/random.h"
#include "../water_level.h"

namespace jaxsched {

struct Bargain {
    Time time; // In the mode whose bargain it is.
    int task;
    float regret;
};

class Bargains {
  public:
    Bargains(Model const& model, Arena& arena)
        : model_(model), size_(smaller(model.tasks, clamped(model.tasks / 8, 64, 192))),
          lists_(arena.take<Bargain>(Size(model.modes) * size_)), cheapest_(arena.take<int>(model.tasks)),
          available_(arena.take<Time>(model.modes)), price_(arena.take<double>(model.modes)),
          entry_(arena.take<double>(model.modes)), cost_(arena.take<double>(model.modes)),
          worst_(arena.take<float>(model.modes)) {}

    // The first call reads all times. It counts as no work, since a resumed run makes it at another moment.
    void prepare() {
        if (unit_ > 0) return;
        set_prices();
        lists_.fill({INFINITE, 0, float(INFINITE)});
        worst_.fill(float(INFINITE));
        Random random(0);
        double paid = 0;
        double rate = 0;
        for (Size turn = 0; turn < model_.tasks; ++turn) {
            // A prime stride scatters the tasks. If they came sorted by size, each would enter every list.
            int const task = int(turn * 2654435761 % model_.tasks);
            int const mode = cheapest_[task] = survey(task, random);
            paid += price_[mode] * model_.time(task, mode);
            rate += price_[mode];
            longest_ = larger(longest_, model_.time(task, mode));
        }
        unit_ = paid > 0 ? paid / rate : 1;
        for (int const mode : upto(model_.modes))
            for (int const at : upto(size_))
                insert(list(mode).slice(0, at + 1), list(mode)[at], &Bargain::time);
    }

    // They are sorted by time.
    Span<Bargain const> of(int mode) const { return list(mode); }
    int size() const { return size_; }

    // About how many of a mode's bargains are shorter than `time`.
    int rank(int mode, Time time) const {
        Span<Bargain const> const bargains = of(mode);
        int first = 0;
        for (int left = size_; left > 4; left -= left / 2)
            first += bargains[first + left / 2].time < time ? left / 2 : 0;
        return first + 2;
    }

    Span<int const> cheapest() const { return cheapest_; }
    double price(int mode) const { return price_[mode]; }
    Time available(int mode) const { return available_[mode]; }
    Time level() const { return level_; }     // The bound that the prices give.
    Time unit() const { return unit_; }       // A typical task's time in its cheapest mode.
    Time longest() const { return longest_; } // The longest task's.

  private:
    // The prices balance choices as soft as this, so equal modes share the tasks evenly.
    static constexpr double BLUR = 0.002;
    // The bound can do without a mode that has time to spare, but a plan must not overfill it.
    static constexpr double LEAST_PRICE = 1e-3;

    Span<Bargain> list(int mode) const { return lists_.slice(Size(mode) * size_, size_); }

    void set_prices() {
        for (int const task : upto(model_.tasks)) {
            double least = INFINITE;
            for (int const mode : upto(model_.modes))
                least = smaller(model_.prices[mode] * model_.time(task, mode), least);
            work_ += least;
        }
        for (int const mode : upto(model_.modes)) available_[mode] = model_.graph[FORWARD].head(0, mode);
        level_ = water_level(work_, model_.prices, available_);
        double dearest = 0;
        for (int const mode : upto(model_.modes))
            if (available_[mode] <= level_ * (1 + 1e-9)) dearest = larger(dearest, model_.prices[mode]);
        for (int const mode : upto(model_.modes)) {
            price_[mode] = clamped(model_.prices[mode] / dearest, LEAST_PRICE, 1.0);
            // No price keeps a task of time 0 off a mode that comes too late, so the wait is charged too.
            entry_[mode] = larger(available_[mode] - level_, 0.0);
        }
        work_ /= dearest;
    }

    // Enters a task in the lists, and returns its cheapest mode.
    int survey(int task, Random& random) {
        int best = model_.choices(task)[0];
        double least = INFINITE;
        double second = INFINITE;
        for (int const mode : upto(model_.modes)) {
            double& cost = cost_[mode] = price_[mode] * model_.time(task, mode) + entry_[mode];
            if (cost >= second) continue;
            cost *= 1 + BLUR * random.share();
            second = smaller(second, larger(cost, least));
            best = cost < least ? mode : best;
            least = smaller(cost, least);
        }
        cost_[best] = second;
        double const scale = work_ > 0 ? model_.tasks / work_ : 1;
        for (int const mode : upto(model_.modes)) {
            double const regret = larger(cost_[mode] - least, 0.0) * scale;
            if (!(regret < worst_[mode])) continue;
            // Without noise, equal modes would all list the same tasks.
            auto const noisy = float(smaller(regret, 1e30) + 0.01 * random.share());
            if (noisy < worst_[mode])
                insert(list(mode), {model_.time(task, mode), task, noisy}, &Bargain::regret);
            worst_[mode] = list(mode)[size_ - 1].regret;
        }
        return best;
    }

    // Puts a bargain into a sorted list, whose last one drops out.
    template <class Key> static void insert(Span<Bargain> sorted, Bargain bargain, Key Bargain::* key) {
        Size at = sorted.size() - 1;
        for (; at > 0 && bargain.*key < sorted[at - 1].*key; --at) sorted[at] = sorted[at - 1];
        sorted[at] = bargain;
    }

    Model const& model_;
    int size_;
    Span<Bargain> lists_;
    Span<int> cheapest_;
    Span<Time> available_;
    Span<double> price_; // The dearest is 1.
    Span<double> entry_; // What it costs to use a mode at all.
    Span<double> cost_;
    Span<float> worst_; // The regret of each list's last bargain.
    double work_ = 0;   // What all tasks cost at least.
    Time level_ = 0;
    Time unit_ = 0;
    Time longest_ = 0;
};

} // namespace jaxsched
