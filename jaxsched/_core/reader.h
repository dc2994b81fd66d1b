// The arrays that Python passes for a model, each with its size and its indices checked.
#pragma once

#include <cstdint>

#include "graph.h"
#include "platform/arguments.h"

namespace jaxsched {

class Reader {
  public:
    // With a `shift`, the spans are for a copy of the arrays that lies so many bytes further on, as on a GPU.
    explicit Reader(Arguments const& arguments, Word shift = 0)
        : in_(arguments), shift_(shift), n_(in_.number<int>("tasks")), m_(in_.number<int>("modes")),
          k_(in_.number<int>("machines")) {
        Arguments::require(n_ > 0 && m_ > 0 && k_ > 0, "a count", "is out of range");
    }

  protected:
    double number(char const* name) const { return in_.number<double>(name); }
    bool flag(char const* name) const { return in_.number<int>(name) != 0; }
    Size size_of(char const* name) const { return in_.array<int>(name).size(); }
    template <class... Sizes> Span<double const> floats(char const* name, Sizes... size) const {
        return shifted(in_.array<double const>(name, size...));
    }
    template <class... Sizes> Span<Word const> words_of(char const* name, Sizes... size) const {
        return shifted(in_.array<Word const>(name, size...));
    }
    Span<int const> indices(char const* name, Size size, Size end, int least = 0) const {
        return shifted(in_.indices(name, size, end, least));
    }
    int count(char const* name, Size end, int least = 0) const { return in_.indices(name, 1, end, least)[0]; }

    template <class T> Span<T> shifted(Span<T> values) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may be a GPU's.
        return {reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(values.begin()) + shift_),
                values.size()};
    }

    Span<double const> optional(char const* name, Size size) const {
        return floats(name, in_.array<double>(name).empty() ? 0 : size);
    }

    // It holds one number, one for each task, one for each mode, or all `[n, m]`.
    Table table(char const* name) const {
        Size const size = in_.array<double>(name).size();
        if (size == 1 || size == n_) return {floats(name, size), size == 1 ? 0 : 1, 0};
        if (size == m_) return {floats(name, size), 0, 1};
        return {floats(name, Size(n_) * m_), m_, 1};
    }

    // A list for each of so many `keys`, of numbers below `end`.
    Lists lists(char const* offsets, char const* items, Size keys, Size end) const {
        return {indices(offsets, keys + 1, size_of(items) + 1), indices(items, size_of(items), end)};
    }

    // An array of arcs holds the forward half and then the backward half.
    template <class T> static Span<T> half(Span<T> both, Direction direction) {
        return both.slice(direction * (both.size() / 2), both.size() / 2);
    }

    Arguments const& in_;
    Word shift_;
    int n_;
    int m_;
    int k_;
};

} // namespace jaxsched
