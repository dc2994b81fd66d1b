// Items by their owners, such as edges by their parents.
#pragma once

#include <functional>
#include <numeric>
#include <queue>
#include <vector>

#include "../platform/basics.h"

namespace jaxsched::timing {

template <class T> using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<T>>;

class Groups {
  public:
    // Item `i` belongs to `owner[i]`, which is under `owners`.
    Groups(Span<int const> owner, Size owners) : first_(owners + 1), items_(owner.size()) {
        for (int const own : owner) ++first_[own];
        std::partial_sum(first_.begin(), first_.end(), first_.begin());
        for (int item = int(owner.size()) - 1; item >= 0; --item) items_[--first_[owner[item]]] = item;
    }

    // The items of one owner, in rising order.
    Span<int const> operator[](Size owner) const {
        return {items_.data() + first_[owner], first_[owner + 1] - first_[owner]};
    }

  private:
    std::vector<int> first_, items_;
};

} // namespace jaxsched::timing
