// The bound that prices give on the makespan.
#pragma once

#include "platform/basics.h"

namespace jaxsched {

// The time by which modes with these prices, each after its idle time, have earned `work`.
inline Time water_level(double work, Span<double const> prices, Span<Time const> idle) {
    // Each round leaves out the modes that come too late for the last round's level.
    for (Time level = INFINITE;;) {
        double rate = 0;
        double wasted = 0;
        for (int const mode : upto(int(prices.size()))) {
            if (idle[mode] > level) continue;
            rate += prices[mode];
            wasted += prices[mode] * idle[mode];
        }
        if (!(rate > 0 && (work + wasted) / rate < level)) return level;
        level = (work + wasted) / rate;
    }
}

} // namespace jaxsched
