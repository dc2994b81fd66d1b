// Random numbers that are the same on every system, unlike those of the standard distributions.
#pragma once

#include "basics.h"

namespace jaxsched {

// The generator is SplitMix64 (Steele, Lea and Flood, 2014).
class Random {
  public:
    explicit Random(Word seed) : state_(seed) {}

    Word bits() {
        Word mixed = state_ += STEP;
        mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9ULL;
        mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL;
        return mixed ^ (mixed >> 31);
    }

    // The generator as it will be after so many draws. With it, lanes draw side by side.
    Random after(int draws) const { return Random(state_ + draws * STEP); }

    int below(int end) { return int((bits() >> 32) * Word(end) >> 32); }
    int within(Range range) { return range.first + below(range.size()); }
    bool coin() { return bits() >> 63; }

    // A number above 0 and below 1.
    double share() { return (double(Size(bits() >> 12)) + 0.5) * 0x1p-52; }
    bool chance(double probability) { return share() < probability; }
    double between(double least, double most) { return least + (most - least) * share(); }
    double log_uniform(double least, double most) { return least * exp(share() * log(most / least)); }

    double normal() {
        double const radius = sqrt(-2 * log(share()));
        return radius * cos(6.283185307179586 * share());
    }

    // The Metropolis rule, which accepts a change that is worse by no more than this.
    double threshold(double temperature) { return -temperature * log(share()); }

  private:
    static constexpr Word STEP = 0x9E3779B97F4A7C15ULL;

    Word state_;
};

} // namespace jaxsched
