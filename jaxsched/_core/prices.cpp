// Tunes a price for each mode's time, at which the cheapest choices of all tasks balance the loads.
// `_bounds/prices.py` is the other side.
//
// A task is split over the modes in proportion to `cost ^ -sharpness`, and Adam moves the logarithms of the
// prices towards balance. The sharpness doubles from stage to stage. So a stage gets its powers by squaring,
// and its steps only scale their columns: no cell ever needs an exponential.

#include <algorithm>
#include <vector>

#include "platform/arguments.h"
#include "water_level.h"

using namespace jaxsched;

namespace {

template <class T> Span<T> span(std::vector<T>& values) { return {values.data(), Size(values.size())}; }

class Tuner {
  public:
    // `times` is `[n, m]`. A mode whose price is 0 can run nothing.
    Tuner(Span<Time const> times, Span<Time const> idle, Span<double> prices)
        : modes_(int(prices.size())), tasks_(int(times.size() / modes_)),
          width_((modes_ + LANES - 1) / LANES * LANES), times_(times), idle_(idle), prices_(prices),
          share_(Size(tasks_) * width_), spent_(share_.size()), least_(tasks_), scale_(width_), paid_(width_),
          first_(modes_), load_(modes_), mean_(modes_), square_(modes_) {}

    void run() {
        for (int const stage : upto(STAGES)) {
            if (!split(stage)) return;
            for (int count = 0; count < STEPS_A_STAGE; ++count) {
                weigh();
                step(ldexp(1.0, -stage), stage * STEPS_A_STAGE + count + 1);
            }
        }
    }

  private:
    // The first steps are long, since a few scarce modes may have to carry nearly all of the price.
    static constexpr int STAGES = 11;
    static constexpr int STEPS_A_STAGE = 8;
    static constexpr double MEAN_DECAY = 0.7;
    static constexpr double SQUARE_DECAY = 0.95;
    // A smaller share cannot come to matter within a stage, and would end as a slow subnormal number.
    static constexpr double LEAST_SHARE = 1e-14;
    // Sums run in this many lanes, so that the compiler may use vectors without changing their order.
    static constexpr int LANES = 8;

    // Splits the tasks at the present prices. Returns whether any of them costs anything.
    bool split(int squarings) {
        auto const least_ratio = float(pow(LEAST_SHARE, ldexp(1.0, -squarings)));
        for (int const mode : upto(modes_)) first_[mode] = prices_[mode] > 0 ? prices_[mode] : 1;
        std::fill(scale_.begin(), scale_.end(), 1.0F);
        total_ = 0;
        for (int const task : upto(tasks_)) {
            Span<Time const> const times = times_.slice(Size(task) * modes_, modes_);
            Span<float> const share = row(share_, task);
            Span<float> const spent = row(spent_, task);
            double least = INFINITE;
            for (int const mode : upto(modes_)) least = smaller(times[mode] * first_[mode], least);
            total_ += least_[task] = least < INFINITE ? least : 0;
            if (least_[task] == 0) continue;
            for (int const mode : upto(modes_)) share[mode] = float(least / (times[mode] * first_[mode]));
            for (int const mode : upto(width_)) spent[mode] = share[mode] > least_ratio ? 1.0F : 0.0F;
            for (int const mode : upto(width_)) share[mode] *= spent[mode];
            for (int count = 0; count < squarings; ++count)
                for (int const mode : upto(width_)) {
                    spent[mode] *= share[mode];
                    share[mode] *= share[mode];
                }
        }
        return total_ > 0;
    }

    // Sums each mode's load.
    void weigh() {
        std::fill(paid_.begin(), paid_.end(), 0.0F);
        for (int const task : upto(tasks_)) {
            if (least_[task] == 0) continue;
            Span<float> const share = row(share_, task);
            Span<float> const spent = row(spent_, task);
            float lanes[LANES] = {};
            for (Size first = 0; first < width_; first += LANES)
                for (int const lane : upto(LANES)) lanes[lane] += share[first + lane] * scale_[first + lane];
            float sum = 0;
            for (float const lane : lanes) sum += lane;
            auto const weight = float(least_[task] / (total_ * sum));
            for (int const mode : upto(width_)) paid_[mode] += weight * spent[mode];
        }
        for (int const mode : upto(modes_)) load_[mode] = total_ * paid_[mode] * scale_[mode] / first_[mode];
    }

    // Step `number` of Adam, from 1, which changes a price's logarithm by about `length`.
    void step(double length, int number) {
        double work = 0;
        for (int const mode : upto(modes_)) work += prices_[mode] * load_[mode];
        Time const level = water_level(work, prices_, idle_);
        double const mean_weight = 1 - pow(MEAN_DECAY, number);
        double const square_weight = 1 - pow(SQUARE_DECAY, number);
        for (int const mode : upto(modes_)) {
            Time const room = larger(level - idle_[mode], 0.0);
            double const excess = load_[mode] + room > 0 ? (load_[mode] - room) / (load_[mode] + room) : 0;
            mean_[mode] += (1 - MEAN_DECAY) * (excess - mean_[mode]);
            square_[mode] += (1 - SQUARE_DECAY) * (excess * excess - square_[mode]);
            double const direction = mean_[mode] / mean_weight / (sqrt(square_[mode] / square_weight) + 1e-8);
            prices_[mode] *= exp(length * direction);
            scale_[mode] *= float(exp(-direction));
        }
    }

    Span<float> row(std::vector<float>& table, int task) const {
        return span(table).slice(Size(task) * width_, width_);
    }

    int modes_;
    int tasks_;
    int width_; // The modes, padded to whole lanes.
    Span<Time const> times_;
    Span<Time const> idle_;
    Span<double> prices_;

    // These hold at the prices with which the stage began, which are `first_`.
    std::vector<float> share_;  // `[n, width]`, `(least cost / cost) ^ sharpness`.
    std::vector<float> spent_;  // `[n, width]`, the share times `cost / least cost`.
    std::vector<double> least_; // Each task's least cost.
    double total_ = 0;          // Their sum.

    std::vector<float> scale_; // By how much each mode's shares have grown within the stage.
    std::vector<float> paid_;
    std::vector<double> first_;
    std::vector<Time> load_;
    std::vector<double> mean_;
    std::vector<double> square_;
};

} // namespace

// Improves the `prices` in place. Each mode is `idle` for so long.
JAXSCHED_EXPORT void jaxsched_tune_prices(Arguments& in) {
    in.guard([&] {
        Span<double> const prices = in.array<double>("prices");
        Span<Time const> const times = in.array<Time const>("times");
        Arguments::require(!prices.empty() && times.size() % prices.size() == 0, "times",
                           "has the wrong size");
        Tuner(times, in.array<Time const>("idle", prices.size()), prices).run();
    });
}
