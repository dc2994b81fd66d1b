// Eight whole numbers side by side. GCC and Clang make one register of them where the processor has one.
#pragma once

namespace jaxsched {

struct Ticks {
    using Vector = int __attribute__((vector_size(32), aligned(4), may_alias));

    Vector values;

    static Ticks of(int const* first) { return {*reinterpret_cast<Vector const*>(first)}; }
    static Ticks all(int value) { return {Vector{} + value}; }
    // A mask of the first few.
    static Ticks first(int count) { return {Vector{0, 1, 2, 3, 4, 5, 6, 7} < count}; }

    void store(int* first) const { *reinterpret_cast<Vector*>(first) = values; }
    Ticks operator+(int value) const { return {values + value}; }
    Ticks operator+(Ticks const& other) const { return {values + other.values}; }
    Ticks larger(Ticks const& other) const { return {values > other.values ? values : other.values}; }
    Ticks choose(Ticks const& chosen, Ticks const& otherwise) const {
        return {(chosen.values & values) | (otherwise.values & ~values)};
    }
};

} // namespace jaxsched
