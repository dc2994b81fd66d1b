// A stable sort for orders that are nearly sorted already, as they are after a small change to a plan.
#pragma once

#include "basics.h"

namespace jaxsched {

template <class Less> void insertion_sort(Span<int> items, Less less) {
    for (Size next = 1; next < items.size(); ++next) {
        int const item = items[next];
        Size at = next;
        for (; at > 0 && less(item, items[at - 1]); --at) items[at] = items[at - 1];
        items[at] = item;
    }
}

// Merges the sorted runs before and from `middle`.
template <class Less> void merge(Span<int> items, Size middle, Span<int> scratch, Less less) {
    Size first = middle;
    while (first > 0 && less(items[middle], items[first - 1])) --first;
    scratch.assign(items.slice(first, middle - first));
    Size left = 0;
    for (Size right = middle, at = first; at < right; ++at) {
        bool const takes_right = right < items.size() && less(items[right], scratch[left]);
        items[at] = takes_right ? items[right++] : scratch[left++];
    }
}

// A merge sort in which each item finds its own place, so that lanes can work side by side.
template <class Less> JAXSCHED_OUT_OF_LINE void sort_on_lanes(Span<int> items, Span<int> scratch, Less less) {
    int const size = int(items.size());
    bool is_unsorted = false;
    for (int const at : dealt(1, size)) is_unsorted |= less(items[at], items[at - 1]);
    if (Lanes::vote(is_unsorted) == 0) return;
    Span<int> from = items;
    Span<int> to = scratch;
    for (int run = 1; run < size; run *= 2, exchange(from, to))
        for (int const at : dealt(size)) {
            int const item = from[at];
            bool const is_right = at & run;
            int const other = (at & -run) ^ run;
            int passed = 0;
            for (int step = run; step > 0; step /= 2) {
                if (passed + step > run || other + passed + step > size) continue;
                int const next = from[other + passed + step - 1];
                passed += less(is_right ? item : next, is_right ? next : item) != is_right ? step : 0;
            }
            to[(at & ~run) + passed] = item;
        }
    if (from.begin() != items.begin()) items.assign(from.slice(0, size));
}

// `scratch` must be as long as `items`.
template <class Less> void stable_sort(Span<int> items, Span<int> scratch, Less less) {
    if constexpr (ON_GPU) return sort_on_lanes(items, scratch, less);
    constexpr Size RUN = 128;
    Size const size = items.size();
    for (Size at = 0; at < size; at += RUN) insertion_sort(items.slice(at, smaller(RUN, size - at)), less);
    for (Size run = RUN; run < size; run *= 2)
        for (Size at = 0; at + run < size; at += 2 * run)
            merge(items.slice(at, smaller(2 * run, size - at)), run, scratch, less);
}

// Sorts items by their keys. A radix sort of rough keys does nearly all of it without a branch.
class KeySort {
  public:
    KeySort(int size, Arena& arena)
        : scratch_(arena.take<int>(size)), rough_(arena.take<int>(size)),
          counts_(arena.take<int>(2 * Size(DIGITS))) {}

    // Nearly all keys lie from `least` to `least + range`.
    void operator()(Span<int> items, Span<double> key, double least, double range) {
        auto const less = [key](int one, int other) { return key[one] < key[other]; };
        if constexpr (ON_GPU) return stable_sort(items, scratch_, less);
        double const scale = (DIGITS * DIGITS - 1) / larger(range, 1e-300);
        Span<int> const low = counts_.slice(0, DIGITS);
        Span<int> const high = counts_.slice(DIGITS, DIGITS);
        counts_.fill(0);
        for (Size item = 0; item < items.size(); ++item)
            rough_[item] = int(clamped((key[item] - least) * scale, 0.0, DIGITS * DIGITS - 1.0));
        for (unsigned const rough : rough_) {
            ++low[rough % DIGITS];
            ++high[rough / DIGITS];
        }
        for (int digit = 0, lows = 0, highs = 0; digit < DIGITS; ++digit) {
            lows += low[digit];
            highs += high[digit];
            low[digit] = lows - low[digit];
            high[digit] = highs - high[digit];
        }
        for (int const item : items) scratch_[low[unsigned(rough_[item]) % DIGITS]++] = item;
        for (int const item : scratch_) items[high[unsigned(rough_[item]) / DIGITS]++] = item;
        stable_sort(items, scratch_, less);
    }

  private:
    static constexpr int DIGITS = 128;

    Span<int> scratch_;
    Span<int> rough_;
    Span<int> counts_;
};

inline void reverse(Span<int> items) {
    for (Size const at : dealt(items.size() / 2)) exchange(items[at], items[items.size() - 1 - at]);
}

} // namespace jaxsched
