// The population that a call from Python is about.
#pragma once

#include <cstdint>

#include "platform/arguments.h"
#include "search/population.h"

namespace jaxsched {

inline Population& population_in(Arguments const& in) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python keeps the address as a number.
    return *reinterpret_cast<Population*>(std::uintptr_t(in.number<Word>("handle")));
}

} // namespace jaxsched
