// The boundary with Python. Each function of the library takes arrays by name, and checks their types and
// sizes. `library.py` is the other side.
#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "basics.h"

#ifdef _WIN32
#define JAXSCHED_EXPORT extern "C" __declspec(dllexport)
#else
#define JAXSCHED_EXPORT extern "C" __attribute__((visibility("default")))
#endif

namespace jaxsched {

// One array. Its `type` is 'd' for float64, 'i' for int32, or 'w' for uint64.
struct Argument {
    char const* name;
    void* data;
    Size size;
    char type;
};

// One call. A function that fails leaves its reason in `error`.
struct Arguments {
    Argument const* items;
    Size count;
    char error[256];

    // An array of any size.
    template <class T> Span<T> array(char const* name) const {
        using Plain = std::remove_const_t<T>;
        char const type = std::is_same_v<Plain, double> ? 'd' : std::is_same_v<Plain, int> ? 'i' : 'w';
        for (Argument const& item : Span<Argument const>(items, count)) {
            if (std::strcmp(item.name, name) != 0) continue;
            require(item.type == type, name, "has the wrong type");
            return {static_cast<T*>(item.data), item.size};
        }
        throw std::invalid_argument(std::string(name) + " is missing");
    }

    template <class T> Span<T> array(char const* name, Size size) const {
        Span<T> const values = array<T>(name);
        require(values.size() == size, name, "has the wrong size");
        return values;
    }

    // An array whose values lie from `least` up to, but without, `end`.
    Span<int const> indices(char const* name, Size size, Size end, int least = 0) const {
        Span<int const> const values = array<int const>(name, size);
        for (int const value : values) require(least <= value && value < end, name, "is out of range");
        return values;
    }

    // A single number, which may also be written.
    template <class T> T& number(char const* name) const { return array<T>(name, 1)[0]; }

    static void require(bool holds, char const* name, char const* fault) {
        if (!holds) throw std::invalid_argument(std::string(name) + " " + fault);
    }

    // Runs the body of a function. No exception may pass into Python.
    template <class Body> void guard(Body body) noexcept {
        try {
            body();
        } catch (std::bad_alloc const&) {
            std::strcpy(error, "memory");
        } catch (std::exception const& failure) {
            std::strncpy(error, failure.what(), sizeof error - 1);
        }
    }
};

} // namespace jaxsched
