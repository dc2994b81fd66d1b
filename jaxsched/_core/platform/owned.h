// An object on the host, together with the arena from which it takes its arrays.
#pragma once

#include <vector>

#include "basics.h"

namespace jaxsched {

// The bytes that a `T` takes from its arena.
template <class T, class First> Size bytes_for(First const& first) {
    Arena counting;
    T const unused(first, counting);
    return counting.used();
}

template <class T> class Owned {
  public:
    // `first` is the constructor's first argument, and must outlive the object.
    template <class First>
    explicit Owned(First const& first)
        : block_(bytes_for<T>(first)), arena_(block_.data()), value_(first, arena_) {}

    Owned(Owned const&) = delete;
    Owned& operator=(Owned const&) = delete;

    T& operator*() { return value_; }
    T* operator->() { return &value_; }

  private:
    std::vector<char> block_;
    Arena arena_;
    T value_;
};

} // namespace jaxsched
