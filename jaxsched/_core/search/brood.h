// The host's side of a GPU's island. It fills the rows that a launch reads, and takes in those that it wrote.
#pragma once

#include <numeric>

#include "group.h"
#include "launch.h"

namespace jaxsched {

class Brood {
  public:
    // `host` is the host's copy of the launch's parents, and after the launch that of its children.
    Brood(Launch const& launch, Rows const& host)
        : elite(launch.model.tasks), best(launch.model.tasks), launch_(launch), host_(host) {}

    // Begins a generation. The elite is copied. Lines go on, and the worst give way to the best.
    void take_share(Group const& members, double turnover) {
        best->assign(members[0].plan);
        if (!launch_.anneals) {
            elite.keep_first(0);
            for (int const at : upto(members.size())) elite.add(members[at]);
            return;
        }
        int const warps = launch_.warps;
        if (ranked_.empty()) {
            for (int const row : upto(warps)) host_.write(row, members[row % members.size()]);
            rank();
        }
        host_.write(ranked_.back(), members[0]);
        rank();
        for (int const at : upto(int(smaller(turnover, 0.5) * warps))) host_.write(ranked_[warps - 1 - at], host_[ranked_[at]]);
    }

    // The next launch, whose parents are then in the host's first rows.
    Launch& send() {
        for (int const at : upto(elite.size())) host_.write(at, elite[at]);
        launch_.parent_count = launch_.anneals ? launch_.warps : elite.size();
        launch_.record = best->score;
        return launch_;
    }

    // Takes in the children, the best first, and returns the work that they took.
    Size receive(int most, Time radius) {
        rank();
        Size work = 0;
        for (int const row : ranked_) {
            work += host_.head(row).work;
            best->keep_better(host_[row].plan);
            if (launch_.anneals)
                best->keep_better(host_[launch_.warps + row].plan);
            else
                elite.admit(host_[row], most, radius);
        }
        return work;
    }

    // The best of the lines, as they now are.
    Individual leader() const { return host_[ranked_[0]]; }

    Group elite;
    Owned<Plan> best;
    bool has_news = false;  // Whether it has run in this generation.

  private:
    // `beats` allows for rounding, and so is no order that a sort could rely on.
    void rank() {
        ranked_.resize(launch_.warps);
        std::vector<std::pair<double, double>> keys(launch_.warps);
        for (int const row : upto(launch_.warps)) keys[row] = {host_.head(row).score.excess, host_.head(row).score.value};
        std::iota(ranked_.begin(), ranked_.end(), 0);
        std::stable_sort(ranked_.begin(), ranked_.end(), [&](int one, int other) { return keys[one] < keys[other]; });
    }

    Launch launch_;
    Rows host_;
    std::vector<int> ranked_;
};

} // namespace jaxsched
