// The host's side of a GPU's island. It fills the rows that a launch reads, and takes in those that it wrote.
#pragma once

#include <numeric>
#include <utility>

#include "group.h"
#include "launch.h"

namespace jaxsched {

class Brood {
  public:
    // `host` is the host's copy of the launch's parents, and after the launch that of its children.
    Brood(Launch const& launch, Rows const& host)
        : launch_(launch), host_(host), elite_(launch.model.tasks), best_(launch_.model.tasks) {}

    // Begins a generation. The elite is copied. Lines go on unless dealt `anew`, and the worst give way to the best.
    void take_share(Group const& members, Policy const& policy, bool anew) {
        best_->assign(members[0].plan);
        if (!launch_.anneals) {
            elite_.keep_first(0);
            for (int const at : upto(smaller(members.size(), policy.size))) elite_.add(members[at]);
            return;
        }
        int const warps = launch_.warps;
        if (anew || ranked_.empty()) {
            for (int const row : upto(warps)) host_.write(row, members[row % members.size()]);
            rank();
        }
        host_.write(ranked_.back(), members[0]);
        rank();
        for (int const at : upto(int(smaller(KNOB(BTURN0, 0.05) + KNOB(BTURN, 4) * policy.turnover, 0.5) * warps))) host_.write(ranked_[warps - 1 - at], host_[ranked_[at]]);
    }

    // The next launch, whose parents are then in the host's first rows.
    Launch& send() {
        for (int const at : upto(elite_.size())) host_.write(at, elite_[at]);
        launch_.parent_count = launch_.anneals ? launch_.warps : elite_.size();
        launch_.record = best_->score;
        return launch_;
    }

    // Takes in the children, the best first, and returns the work that they took.
    Size receive(int most, Time radius) {
        rank();
        Size work = 0;
        for (int const row : ranked_) {
            work += host_.head(row).work;
            best_->keep_better(host_[row].plan);
            if (launch_.anneals)
                best_->keep_better(host_[launch_.warps + row].plan);
            else
                elite_.admit(host_[row], most, radius);
        }
        has_news_ = true;
        return work;
    }

    // Ends a generation. The sorted `members` get the elite, or the best line if that beats all of theirs.
    void hand_over(Group& members, Plan& best, int most, Time radius) {
        if (!std::exchange(has_news_, false)) return;
        best.keep_better(*best_);
        for (int const at : upto(elite_.size())) members.admit(elite_[at], most, radius);
        if (!launch_.anneals || !host_.head(ranked_[0]).score.beats(members[0].plan.score)) return;
        members[members.size() - 1].assign(host_[ranked_[0]]);
        members.sort();
    }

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
    Group elite_;
    Owned<Plan> best_;
    std::vector<int> ranked_;  // The children's rows, the best first.
    bool has_news_ = false;
};

} // namespace jaxsched
