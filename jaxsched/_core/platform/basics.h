// Numbers, views of arrays and working memory. The searches use nothing else of the standard library, so
// that NVRTC can compile them too.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

#include "lanes.h"

#ifdef JAXSCHED_CHECKED
#include <cassert>
#define JAXSCHED_ASSERT(condition) assert(condition)
#else
#define JAXSCHED_ASSERT(condition) static_cast<void>(0)
#endif

namespace jaxsched {

using Time = double;
using Size = long long;
using Word = unsigned long long;

#ifdef __CUDACC_RTC__
constexpr double INFINITE = 1.0 / 0.0;
#else
constexpr double INFINITE = __builtin_huge_val();
#endif
constexpr int NONE = -1;
// Two sums that should be equal may differ by this share. The checker allows twice as much.
constexpr double ROUNDING = 4.4e-16;

template <class T> constexpr T larger(T one, T other) { return one > other ? one : other; }
template <class T> constexpr T smaller(T one, T other) { return one < other ? one : other; }
template <class T> constexpr T clamped(T value, T least, T most) {
    return larger(smaller(value, most), least);
}

template <class T> void exchange(T& one, T& other) {
    T const kept = one;
    one = other;
    other = kept;
}

// The index of the lowest bit that is set, of which there must be one.
inline int lowest_bit(Word bits) {
#ifdef __CUDACC__
    return __ffsll(Size(bits)) - 1;
#else
    return __builtin_ctzll(bits);
#endif
}

// Goes from `first` to `last` by equal factors, as `share` goes from 0 to 1.
inline double geometric(double first, double last, double share) {
    return pow(first, 1 - share) * pow(last, share);
}

// The whole numbers from `first` up to, but without, `last`.
struct Range {
    struct Counter {
        int value;
        int operator*() const { return value; }
        void operator++() { value = rolled(value) + 1; }
        bool operator!=(Counter end) const { return value < end.value; }
    };

    int first;
    int last;

    Counter begin() const { return {first}; }
    Counter end() const { return {last}; }
    int size() const { return last - first; }
};

inline Range upto(int count) { return {0, count}; }

// A view of an array that something else owns.
template <class T> class Span {
  public:
    Span() = default;
    Span(T* data, Size size) : data_(data), size_(size) {}
    template <class U> Span(Span<U> other) : data_(other.begin()), size_(other.size()) {}

    T& operator[](Size index) const {
        JAXSCHED_ASSERT(0 <= index && index < size_);
        return data_[index];
    }

    Size size() const { return size_; }
    bool empty() const { return size_ == 0; }
    T* begin() const { return data_; }
    T* end() const { return data_ + size_; }

    Span slice(Size first, Size count) const {
        JAXSCHED_ASSERT(0 <= first && 0 <= count && first + count <= size_);
        return {data_ + first, count};
    }

    void fill(T value) const {
        T* const target = data_;
        for (Size const at : dealt(size_)) target[at] = value;
    }

    // Copies all of `source`, which lies elsewhere, to the front.
    template <class U> void assign(Span<U> source) const {
        JAXSCHED_ASSERT(source.size() <= size_);
        T* __restrict target = data_;
        for (Size const at : dealt(source.size())) target[at] = source[at];
    }

  private:
    T* data_ = nullptr;
    Size size_ = 0;
};

// Hands out one block of memory piece by piece. Without a block it only counts, so whatever takes an arena
// must not touch its arrays while it is constructed.
class Arena {
  public:
    // A GPU has a second block, which is `near` and small.
    explicit Arena(char* block = nullptr, char* near = nullptr, Size near_room = 0)
        : block_(block), near_(near), near_room_(near_room) {}

    template <class T> Span<T> take(Size count) { return take_from<T>(block_, used_, count); }

    // For an array that is read all the time, and in no order.
    template <class T> Span<T> take_near(Size count) {
        return used_near_ + bytes_of<T>(count) <= near_room_ ? take_from<T>(near_, used_near_, count)
                                                             : take<T>(count);
    }

    bool has_near() const { return near_room_ > 0; }
    Size used() const { return used_; }
    Size used_near() const { return used_near_; }

  private:
    template <class T> static Size bytes_of(Size count) {
        constexpr Size ALIGNMENT = 16;
        return (count * Size(sizeof(T)) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }

    template <class T> static Span<T> take_from(char* block, Size& used, Size count) {
        T* const data = block ? reinterpret_cast<T*>(block + used) : nullptr;
        used += bytes_of<T>(count);
        return {data, count};
    }

    char* block_;
    char* near_;
    Size near_room_;
    Size used_ = 0;
    Size used_near_ = 0;
};

} // namespace jaxsched
