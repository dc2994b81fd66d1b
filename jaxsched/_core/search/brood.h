// The host's side of an island on a GPU. It fills the rows that a launch reads, and takes in those that it
// wrote. One thread sends and receives, at its own pace, while another begins and ends the population's
// generations.
#pragma once

#include <mutex>
#include <numeric>
#include <utility>

#include "group.h"
#include "launch.h"

namespace jaxsched {

class Brood {
  public:
    // Lines that do not last are dealt anew for each launch, so that a checkpoint holds all there is.
    Brood(int tasks, Policy const& policy, bool lines_last)
        : policy_(policy), lines_last_(lines_last), members_(tasks), spare_(tasks), best_(tasks),
          leader_(tasks) {}

    // Takes a copy of the population's sorted members, and keeps what it has not yet handed over.
    void take_share(Group const& members, Time radius) {
        std::lock_guard const lock(mutex_);
        radius_ = radius;
        best_->keep_better(members[0].plan);
        spare_.keep_first(0);
        int const wanted = !policy_.anneals ? policy_.size : has_lines_ ? 1 : members.size();
        for (int const at : upto(smaller(wanted, members.size()))) spare_.add(members[at]);
        spare_.admit_news(members_, policy_.size, radius);
        std::swap(members_, spare_);
    }

    // The sorted `members` get the new elite, or the best line if that beats all of theirs.
    void hand_over(Group& members, Plan& best) {
        std::lock_guard const lock(mutex_);
        if (!std::exchange(has_news_, false)) return;
        best.keep_better(*best_);
        members.admit_news(members_, policy_.size, radius_);
        members_.forget_news();
        if (!lines_last_) best_->score = {};
        if (!policy_.anneals || !leader_->plan.score.beats(members[0].plan.score)) return;
        members[members.size() - 1].assign(*leader_);
        members.sort();
    }

    // Writes the parents of the next launch. It has none until there has been a share to take.
    void send() {
        std::lock_guard const lock(mutex_);
        launch.record = best_->score;
        launch.parent_count = policy_.anneals && members_.size() > 0 ? launch.warps : members_.size();
        if (policy_.anneals && members_.size() > 0) return renew_lines();
        for (int const at : upto(members_.size())) rows.write(at, members_[at]);
    }

    // Takes in the children, the best first, and returns the work that they took.
    Size receive() {
        rank();
        Size work = 0;
        for (int const row : ranked_) {
            // The lock is short, since the host's islands wait while the population wants it.
            std::lock_guard const lock(mutex_);
            work += rows.head(row).work;
            best_->keep_better(rows[row].plan);
            policy_.anneals ? best_->keep_better(rows[launch.warps + row].plan)
                            : members_.admit(rows[row], policy_.size, radius_);
        }
        std::lock_guard const lock(mutex_);
        leader_->assign(rows[ranked_[0]]);
        has_news_ = true;
        return work;
    }

    // These belong to the thread that sends. The rows are the host's copy of the parents, and then of the
    // children.
    Launch launch;
    Rows rows;

  private:
    // The lines are many and slow, so this large a share of them gives way in each launch.
    static constexpr double TURNOVER = 0.3;

    // The population's best takes the place of the worst line, and the next worst give way to the best.
    void renew_lines() {
        int const warps = launch.warps;
        if (!has_lines_) {
            for (int const row : upto(warps)) rows.write(row, members_[row % members_.size()]);
            has_lines_ = lines_last_;
            return;
        }
        rows.write(ranked_.back(), members_[0]);
        rank();
        int const copies = int(TURNOVER * warps);
        for (int const at : upto(copies)) rows.write(ranked_[warps - 1 - at], rows[ranked_[at]]);
    }

    // `beats` allows for rounding, and so is no order that a sort could rely on.
    void rank() {
        std::vector<std::pair<double, double>> keys(launch.warps);
        for (int const row : upto(launch.warps))
            keys[row] = {rows.head(row).score.excess, rows.head(row).score.value};
        ranked_.resize(launch.warps);
        std::iota(ranked_.begin(), ranked_.end(), 0);
        std::stable_sort(ranked_.begin(), ranked_.end(),
                         [&](int one, int other) { return keys[one] < keys[other]; });
    }

    Policy policy_;
    bool lines_last_;
    std::vector<int> ranked_; // The rows, the best first.

    std::mutex mutex_; // It guards all that follows.
    Group members_;
    Group spare_;
    Owned<Plan> best_;
    Owned<Individual> leader_; // The best of the latest children.
    Time radius_ = 0;
    bool has_lines_ = false;
    bool has_news_ = false;
};

} // namespace jaxsched
