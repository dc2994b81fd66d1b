// Which task gets a processor and resources next: the next in the plan's order, or the first that is ready.
// Both rules hear of each task that `arrives`, since its inputs have, or `ends`, and say which `start`.
#pragma once

#include <algorithm>
#include <utility>

#include "groups.h"

namespace jaxsched::timing {

// What tasks hold while they run. A holder is a processor, or one resource of a site, a machine or the pools.
struct Draws {
    // Both are `[tasks, width]`.
    Span<int const> holder, amount;
    Size width;
    // What each holder has.
    Span<int const> capacity;

    template <class Visit> void each(int task, Visit visit) const {
        for (Size at = task * width; at < (task + 1) * width; ++at)
            if (amount[at] > 0) visit(holder[at], amount[at]);
    }

    // What each holder has left beside the tasks that have begun. They may overdraw it.
    std::vector<Size> free_beside(Span<int const> begun) const {
        std::vector<Size> free(capacity.begin(), capacity.end());
        for (int task = 0; task < begun.size(); ++task)
            if (begun[task]) each(task, [&](int own, int held) { free[own] -= held; });
        return free;
    }
};

// The `taker` got units of a holder from the `giver`.
struct Handover {
    int giver, taker, holder;
};

// Each holder serves its tasks in the plan's order. A task takes the units that fell free first, and keeps
// them until it has all else that it needs.
class InOrder {
  public:
    InOrder(Draws draws, Span<int const> begun, Span<int const> order)
        : draws_(draws), free_(draws.free_beside(begun)), holders_(free_.size()), missing_(begun.size(), 1) {
        for (int const task : order) {
            if (begun[task]) continue;
            draws.each(task, [&](int holder, int amount) {
                holders_[holder].wanted.push_back({task, amount});
                ++missing_[task];
            });
        }
        for (int holder = 0; holder < int(free_.size()); ++holder) {
            if (free_[holder] > 0) holders_[holder].given.push_back({NONE, int(free_[holder])});
            serve(holder);
        }
    }

    void arrives(int task) {
        if (--missing_[task] == 0) ready_.push_back(task);
    }

    void ends(int task) {
        draws_.each(task, [&](int holder, int amount) {
            free_[holder] += amount;
            if (free_[holder] <= 0) return;
            holders_[holder].given.push_back({task, int(smaller(Size(amount), free_[holder]))});
            serve(holder);
        });
    }

    template <class Start> void start(Start start_task) {
        for (int const task : ready_) start_task(task);
        ready_.clear();
    }

    std::vector<Handover> const& handovers() const { return handovers_; }

  private:
    struct Units {
        int task, amount;
    };

    // Two queues, each with the index of its head.
    struct Holder {
        std::vector<Units> wanted, given;
        std::size_t next_wanted = 0, next_given = 0;
    };

    void serve(int number) {
        Holder& holder = holders_[number];
        for (; holder.next_wanted < holder.wanted.size(); ++holder.next_wanted) {
            auto [taker, amount] = holder.wanted[holder.next_wanted];
            if (amount > free_[number]) return;
            free_[number] -= amount;
            while (amount > 0) {
                Units& units = holder.given[holder.next_given];
                int const taken = smaller(amount, units.amount);
                if (units.task != NONE) handovers_.push_back({units.task, taker, number});
                amount -= taken;
                units.amount -= taken;
                if (units.amount == 0) ++holder.next_given;
            }
            arrives(taker);
        }
    }

    Draws draws_;
    std::vector<Size> free_;
    std::vector<Holder> holders_;
    // For each task, how many holders have yet to serve it, and one more until it arrives.
    std::vector<int> missing_;
    std::vector<int> ready_;
    std::vector<Handover> handovers_;
};

// Of a site's tasks that have arrived, the first in the plan's order starts as soon as it fits.
class FirstReady {
  public:
    FirstReady(Draws draws, Span<int const> begun, Span<int const> order, Span<int const> site, int sites)
        : draws_(draws), site_(site), free_(draws.free_beside(begun)), turn_(begun.size()),
          ready_(sites + 1) {
        for (int at = 0; at < order.size(); ++at) turn_[order[at]] = at;
    }

    void arrives(int task) {
        // Tasks that hold nothing have the last queue to themselves, so that none stands in their way.
        int queue = int(ready_.size()) - 1;
        draws_.each(task, [&](int, int) { queue = site_[task]; });
        if (ready_[queue].empty()) waiting_.push_back(queue);
        ready_[queue].emplace(turn_[task], task);
    }

    void ends(int task) {
        draws_.each(task, [&](int holder, int amount) { free_[holder] += amount; });
    }

    template <class Start> void start(Start start_task) {
        for (int const queue : waiting_) {
            for (auto& ready = ready_[queue]; !ready.empty() && fits(ready.top().second); ready.pop()) {
                draws_.each(ready.top().second, [&](int holder, int amount) { free_[holder] -= amount; });
                start_task(ready.top().second);
            }
        }
        auto const is_empty = [&](int queue) { return ready_[queue].empty(); };
        waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), is_empty), waiting_.end());
    }

  private:
    bool fits(int task) const {
        bool has_room = true;
        draws_.each(task, [&](int holder, int amount) { has_room &= amount <= free_[holder]; });
        return has_room;
    }

    Draws draws_;
    Span<int const> site_;
    std::vector<Size> free_;
    std::vector<int> turn_;
    // For each site, the turns and the tasks that have arrived.
    std::vector<LeastFirst<std::pair<int, int>>> ready_;
    // The sites that have any, the one that has had them longest first.
    std::vector<int> waiting_;
};

} // namespace jaxsched::timing
