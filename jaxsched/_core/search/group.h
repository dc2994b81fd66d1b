// Individuals on the host, and which of them survive.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "../platform/owned.h"
#include "context.h"

namespace jaxsched {

// The sum of the differences of two plans' starts, or some part of it that is over `enough`.
inline Time distance(Plan const& one, Plan const& other, Time enough = INFINITE) {
    constexpr Size CHUNK = 32;
    constexpr Size PARTS = 8;
    Size const tasks = one.start.size();
    Time sum = 0;
    Size first = 0;
    for (; first + CHUNK <= tasks && sum <= enough; first += CHUNK) {
        // Sums that are kept apart go into one vector.
        Time parts[PARTS] = {};
        for (Size task = first; task < first + CHUNK; task += PARTS)
            for (Size part = 0; part < PARTS; ++part)
                parts[part] += fabs(one.start[task + part] - other.start[task + part]);
        sum +=
            ((parts[0] + parts[2]) + (parts[4] + parts[6])) + ((parts[1] + parts[3]) + (parts[5] + parts[7]));
    }
    for (; first < tasks && sum <= enough; ++first) sum += fabs(one.start[first] - other.start[first]);
    return sum;
}

class Group {
  public:
    explicit Group(int tasks) : tasks_(tasks) {}

    int size() const { return size_; }
    Individual& operator[](int at) const { return **members_[at]; }
    void keep_first(int count) { size_ = smaller(count, size_); }

    // A new last member, whose content is arbitrary. Those that have left lend it their memory.
    Individual& grow() {
        if (size_ == int(members_.size())) members_.push_back(std::make_unique<Owned<Individual>>(tasks_));
        (*this)[size_].is_new = false;
        return (*this)[size_++];
    }

    void add(Individual const& individual) { grow().assign(individual); }

    // The best come first.
    void sort() {
        for (int next = 1; next < size_; ++next)
            for (int at = next; at > 0 && (*this)[at].plan.score.beats((*this)[at - 1].plan.score); --at)
                std::swap(members_[at], members_[at - 1]);
    }

    // Survival by distance, in a sorted group. A newcomer enters unless a better member lies within the
    // radius, and drives out the others that do. It wins a tie, so that the group can drift.
    void admit(Individual const& newcomer, int most, Time radius) {
        int place = 0;
        while (place < size_ && (*this)[place].plan.score.beats(newcomer.plan.score)) ++place;
        if (place >= most) return;
        auto const is_near = [&](int at) {
            return distance((*this)[at].plan, newcomer.plan, radius) <= radius;
        };
        for (int const at : upto(place))
            if (is_near(at)) return;
        int kept = place;
        for (int const at : Range{place, size_})
            if (!is_near(at)) std::swap(members_[kept++], members_[at]);
        size_ = smaller(kept, most - 1);
        add(newcomer);
        (*this)[size_ - 1].is_new = true;
        std::rotate(members_.begin() + place, members_.begin() + size_ - 1, members_.begin() + size_);
    }

    // The other group began as a copy of this one, so only those that it has admitted since need a look.
    void admit_news(Group const& other, int most, Time radius) {
        for (int const at : upto(other.size()))
            if (other[at].is_new) admit(other[at], most, radius);
    }

    void forget_news() const {
        for (int const at : upto(size_)) (*this)[at].is_new = false;
    }

    // The mean distance between neighbours.
    Time spread() const {
        Time sum = 0;
        for (int const at : Range{1, size_})
            sum += distance((*this)[at].plan, (*this)[at - 1].plan) / (size_ - 1);
        return sum;
    }

    // Views of the members' plans, which hold until the group changes.
    Span<Plan const> plans() {
        views_.clear();
        for (int const at : upto(size_)) views_.push_back((*this)[at].plan);
        return {views_.data(), size_};
    }

  private:
    int tasks_;
    int size_ = 0;
    std::vector<std::unique_ptr<Owned<Individual>>> members_;
    std::vector<Plan> views_;
};

} // namespace jaxsched
