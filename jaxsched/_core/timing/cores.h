// Hands out the cores of sites to tasks whose times are known.
#pragma once

#include "groups.h"

namespace jaxsched::timing {

class Cores {
  public:
    // Both have an entry for each processor.
    Cores(Span<int const> site, Span<Time const> busy_until)
        : site_(site), members_(site, site.size()), busy_until_(busy_until.begin(), busy_until.end()) {}

    // Fills `held` with the named core, if it is free, and then with the lowest free ones of its site. Tasks
    // must come by rising start. It returns how many it found, which is too few if the schedule overdraws.
    int take(int named, Time start, Time finish, Span<int> held) {
        int found = 0;
        auto const offer = [&](int core) {
            if (found == held.size() || busy_until_[core] > start) return;
            held[found++] = core;
            busy_until_[core] = finish;
        };
        offer(named);
        for (int const core : members_[site_[named]])
            if (core != named) offer(core);
        return found;
    }

  private:
    Span<int const> site_;
    Groups members_;
    std::vector<Time> busy_until_;
};

} // namespace jaxsched::timing
