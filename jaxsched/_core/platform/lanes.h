// The lanes that run one search: one on a CPU, and the 32 threads of a warp on a GPU.
//
// A warp's lanes run in step, so that all compute and write the same values. They differ only where the code
// asks for their number, as a `dealt` loop does. There, nothing may be called that uses the lanes itself.
#pragma once

// A long loop stays a function, since copies of it would make a kernel slow to compile. A search that is
// kept in registers can call none.
#if defined(__CUDACC_RTC__) && !IN_REGISTERS
#define JAXSCHED_OUT_OF_LINE __noinline__
#else
#define JAXSCHED_OUT_OF_LINE
#endif

namespace jaxsched {

// A bit for each lane.
using Votes = unsigned;

struct OneLane {
    static constexpr int COUNT = 1;

    static int own() { return 0; }
    // This lane's number from `first` on. The lanes that would be past `last` repeat it.
    static int from(int first, int /*last*/) { return first; }
    // Lets each lane see what the others have written.
    static void join() {}
    static Votes vote(bool holds) { return holds; }
    // The votes of this lane and the lower ones.
    static Votes so_far(Votes votes) { return votes; }
    // The lowest and the highest lane among the votes, which must not be 0.
    static int first(Votes /*votes*/) { return 0; }
    static int last(Votes /*votes*/) { return 0; }
    // How many votes there are, and how many of them come from lower lanes.
    static int count(Votes votes) { return int(votes); }
    static int below(Votes /*votes*/) { return 0; }
    // The value that one lane has.
    template <class T> static T of(int /*lane*/, T value) { return value; }
    // All lanes' values, joined in pairs.
    template <class T, class Pair> static T fold(T value, Pair /*pair*/) { return value; }
};

#ifdef __CUDACC_RTC__
struct Lanes {
    static constexpr int COUNT = 32;
    static constexpr Votes ALL = ~0U;

    static int own() { return int(threadIdx.x); }
    static int from(int first, int last) { return min(first + own(), last); }
    static void join() { __syncwarp(); }
    static Votes vote(bool holds) { return __ballot_sync(ALL, holds); }
    static Votes so_far(Votes votes) { return votes & ((2U << own()) - 1); }
    static int first(Votes votes) { return __ffs(int(votes)) - 1; }
    static int last(Votes votes) { return COUNT - 1 - __clz(int(votes)); }
    static int count(Votes votes) { return __popc(votes); }
    static int below(Votes votes) { return __popc(votes & ((1U << own()) - 1)); }
    template <class T> static T of(int lane, T value) { return __shfl_sync(ALL, value, lane); }

    template <class T, class Pair> static T fold(T value, Pair pair) {
        for (int apart = COUNT / 2; apart > 0; apart /= 2)
            value = pair(value, __shfl_xor_sync(ALL, value, apart));
        return value;
    }
};

// Hides a loop's count from the compilers. Unrolled, the kernels take several times as long to compile.
inline int rolled(int counter) {
    asm("" : "+r"(counter));
    return counter;
}

inline unsigned long long gpu_nanoseconds() {
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return Lanes::of(0, now);
}
#else
using Lanes = OneLane;

inline int rolled(int counter) { return counter; }
inline unsigned long long gpu_nanoseconds() { return 0; }
#endif

constexpr bool ON_GPU = Lanes::COUNT > 1;

// The numbers of a loop, dealt out to the lanes, which join before it and after it.
template <class Number> class Dealt {
  public:
    struct Counter {
        Number value;
        Number operator*() const { return value; }
        void operator++() { value = ON_GPU ? rolled(int(value)) + Lanes::COUNT : value + 1; }
        bool operator!=(Counter end) const { return value < end.value; }
    };

    Dealt(Number first, Number last) : first_(first), last_(last) { Lanes::join(); }
    ~Dealt() { Lanes::join(); }

    Counter begin() const { return {first_ + Lanes::own()}; }
    Counter end() const { return {last_}; }

  private:
    Number first_;
    Number last_;
};

template <class Number> Dealt<Number> dealt(Number first, Number last) { return {first, last}; }
template <class Number> Dealt<Number> dealt(Number count) { return {0, count}; }

// Joins the lanes, and says whether none has changed what another may have read.
inline bool have_settled(bool has_changed) {
    Lanes::join();
    return !ON_GPU || Lanes::vote(has_changed) == 0;
}

template <class T> T sum_of_lanes(T value) {
    return Lanes::fold(value, [](T one, T other) { return one + other; });
}

template <class T> T largest_of_lanes(T value) {
    return Lanes::fold(value, [](T one, T other) { return one > other ? one : other; });
}

// The lowest lane with the least value.
template <class T> int lane_of_least(T value) {
    return Lanes::first(Lanes::vote(!(-largest_of_lanes(-value) < value)));
}

} // namespace jaxsched
