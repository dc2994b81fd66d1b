// The library runs on any processor of its kind. On x86-64 the decoder is also compiled for AVX2, which
// nearly all of them have. Both versions give the same bits, since no sum is fused or reordered.
#pragma once

#if defined(__x86_64__) && !defined(__CUDACC__) && !defined(JAXSCHED_CHECKED)
#include <cpuid.h>

namespace jaxsched {

inline bool has_avx2() {
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE)) return false;
    // The system must keep the wide registers when it switches between threads.
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & 6) != 6 || !__get_cpuid_count(7, 0, &a, &b, &c, &d)) return false;
    return (b & bit_AVX2) && (b & bit_BMI2);
}

template <class Body> __attribute__((target("avx2,bmi2"), flatten)) void with_avx2(Body const& body) {
    body();
}

template <class Body> void with_widest_vectors(Body const& body) {
    static bool const is_wide = has_avx2();
    is_wide ? with_avx2(body) : body();
}

} // namespace jaxsched
#else
namespace jaxsched {

template <class Body> void with_widest_vectors(Body const& body) { body(); }

} // namespace jaxsched
#endif
