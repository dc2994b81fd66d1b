// If no job waits between its stages, the makespan is a sum of gaps between neighbours. The best order is
// then the shortest tour of a travelling salesman, which is annealed here by swapping two stretches of it.
#pragma once

#include "context.h"

namespace jaxsched {

class Tour {
  public:
    // The last of the `stops` stands for the time before the first job and after the last.
    Tour(int stops, Arena& arena)
        : stops_(stops), width_(smaller(NEAR, larger(stops - 1, 0))),
          gap_(arena.take<int>(Size(stops) * stops)), near_(arena.take<int>(Size(stops) * width_)),
          leaving_(arena.take<Size>(stops)), entering_(arena.take<Size>(stops)),
          tour_(arena.take<int>(stops)), place_(arena.take<int>(stops)), scratch_(arena.take<int>(stops)) {}

    int& gap(int from, int to) const { return gap_[Size(from) * stops_ + to]; }

    // Finds each stop's likely successors, once the gaps are set. A short job is close to all others, so each
    // stop first gets a price for leaving and one for entering, at which all are about equally sought.
    void prepare() {
        entering_.fill(0);
        for (int round = 0; round < PRICING_ROUNDS; ++round) {
            for (int const from : upto(stops_))
                leaving_[from] = nearest(from, [&](int to) { return gap(from, to) - entering_[to]; });
            for (int const to : upto(stops_))
                entering_[to] = nearest(to, [&](int from) { return gap(from, to) - leaving_[from]; });
        }
        for (int const from : upto(stops_)) {
            auto const priced = [&](int to) { return gap(from, to) - entering_[to]; };
            nearest(from, priced);
            Span<int> const near = near_.slice(Size(from) * width_, width_);
            spread_ += double(priced(near[width_ - 1]) - priced(near[0])) / stops_;
        }
    }

    // Changes the `order` of the jobs by so many trials, and gives the `best` one that it has seen.
    void anneal(Span<int> order, Span<int> best, Size trials, Context& context) {
        Random& random = context.random;
        double const temperature = spread_ * geometric(0.5, 0.08, context.progress);
        tour_.assign(order);
        tour_[stops_ - 1] = stops_ - 1;
        for (int const at : upto(stops_)) place_[tour_[at]] = at;
        best.assign(order);
        Size length = 0;
        for (Size least = 0; trials > 0 && (trials % 1024 != 0 || !context.must_stop()); --trials) {
            length += try_swap(random, temperature);
            if (length >= least) continue;
            least = length;
            write(best);
        }
        write(order);
    }

  private:
    static constexpr int NEAR = 10;
    static constexpr int PRICING_ROUNDS = 12;

    int before(int stop) const { return tour_[place_[stop] == 0 ? stops_ - 1 : place_[stop] - 1]; }
    int wrapped(int place) const {
        return place < 0 ? place + stops_ : place >= stops_ ? place - stops_ : place;
    }

    // Lists the others that cost least, and returns the cost of the third of them.
    template <class Cost> Size nearest(int stop, Cost const& cost) const {
        Span<int> const near = near_.slice(Size(stop) * width_, width_);
        int count = 0;
        for (int const other : upto(stops_)) {
            if (other == stop || (count == width_ && cost(other) >= cost(near[count - 1]))) continue;
            count = smaller(count + 1, width_);
            int at = count - 1;
            for (; at > 0 && cost(other) < cost(near[at - 1]); --at) near[at] = near[at - 1];
            near[at] = other;
        }
        return cost(near[smaller(2, width_ - 1)]);
    }

    // Three stretches begin at `first`, `second` and `third`, and the first two may change places. Returns
    // how much longer that has made the tour.
    Size try_swap(Random& random, double temperature) {
        int const first = random.below(stops_);
        int const origin = before(first);
        int const second = near_[Size(origin) * width_ + random.below(width_)];
        if (second == first) return 0;
        int const middle = before(second);
        int const split = wrapped(place_[second] - place_[first]);
        Size const known = Size(gap(origin, second)) - gap(origin, first) - gap(middle, second);
        Size least = Size(1) << 62;
        int end = 0;
        for (int const third : near_.slice(Size(middle) * width_, width_)) {
            int const at = wrapped(place_[third] - place_[first]);
            int const last = before(third);
            Size const loss = known + gap(middle, third) + gap(last, first) - gap(last, third);
            if (at <= split || loss >= least) continue;
            least = loss;
            end = at;
        }
        if (end == 0 || double(least) > 12 * temperature || double(least) > random.threshold(temperature))
            return 0;
        int const base = place_[first];
        for (int const at : upto(end))
            scratch_[at] = tour_[wrapped(base + (at + split < end ? at + split : at + split - end))];
        for (int const at : upto(end)) tour_[place_[scratch_[at]] = wrapped(base + at)] = scratch_[at];
        return least;
    }

    void write(Span<int> order) const {
        for (int const at : upto(stops_ - 1)) order[at] = tour_[wrapped(place_[stops_ - 1] + 1 + at)];
    }

    int stops_;
    int width_;
    Span<int> gap_;
    Span<int> near_;
    Span<Size> leaving_;
    Span<Size> entering_;
    double spread_ = 0; // Between the costs of a stop's nearest successors.
    Span<int> tour_;
    Span<int> place_;
    Span<int> scratch_;
};

} // namespace jaxsched
