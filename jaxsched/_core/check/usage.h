// The checker's own account of how much of a resource is held.
#pragma once

#include <map>
#include <set>

#include "../platform/basics.h"

namespace jaxsched::check {

// Each user holds its `need` of a `holder` from its `start` until it is `gone`. They are sorted by holder and
// then by start.
struct Users {
    Span<int const> holder;
    Span<Time const> start, gone;
    Span<double const> need;
};

// A sum that keeps its rounding errors (Neumaier), so that what was added and taken away leaves no trace.
class ExactSum {
  public:
    void add(double term) {
        double const sum = sum_ + term;
        error_ += fabs(sum_) >= fabs(term) ? (sum_ - sum) + term : (term - sum) + sum_;
        sum_ = sum;
    }

    double value() const { return sum_ + error_; }

  private:
    double sum_ = 0, error_ = 0;
};

// For the start of each user, writes what it and the earlier ones hold together. Its row of `beside` gets the
// first few of those, and then `NONE`.
inline void held_at_starts(Users users, Span<double> held, Span<int> beside, Size few) {
    std::set<int> running;
    std::multimap<Time, int> leaving;
    ExactSum sum;
    for (int user = 0; user < held.size(); ++user) {
        bool const is_first = user == 0 || users.holder[user] != users.holder[user - 1];
        while (!leaving.empty() && (is_first || leaving.begin()->first <= users.start[user])) {
            int const gone = leaving.extract(leaving.begin()).mapped();
            running.erase(gone);
            sum.add(-users.need[gone]);
        }
        if (running.empty()) sum = {};
        auto other = running.begin();
        for (int& cell : beside.slice(user * few, few)) cell = other == running.end() ? NONE : *other++;
        running.insert(running.end(), user);
        leaving.emplace(users.gone[user], user);
        sum.add(users.need[user]);
        held[user] = sum.value();
    }
}

} // namespace jaxsched::check
