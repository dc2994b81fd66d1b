// The checker's own account of flows that share ports. Unlike the simulation, it finds all rates anew at each
// event.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "../platform/basics.h"

namespace jaxsched::check {

// Each flow `leaves` with `size` data, goes through the ports `up` and `down`, and is no faster than `limit`.
struct Flows {
    Span<Time const> leaves;
    Span<double const> size, limit;
    Span<int const> up, down;
};

// The flows with the same ports and the same limit, which all have the same rate.
struct Bundle {
    int up, down;
    double limit;
    int flows = 0;
    double rate = 0;
    // What each of its flows has got since the bundle was made, and the least amount that ends one.
    double got = 0, first_goal = 0;
    Time first_end = 0;
    std::multimap<double, int> flow_by_goal = {};
};

// Max-min fair rates. A port's bundles are settled once none of them is held back more elsewhere.
class FairRates {
  public:
    explicit FairRates(Span<double const> capacity) : capacity_(capacity), ports_(capacity.size()) {}

    Bundle* find(int up, int down, double limit) const {
        for (Bundle* const bundle : ports_[up].bundles)
            if (bundle->down == down && bundle->limit == limit) return bundle;
        return nullptr;
    }

    // Adds flows to a bundle, or takes some away.
    void count(Bundle& bundle, int more) {
        for (int const number : {bundle.up, bundle.down}) {
            Port& port = ports_[number];
            if (bundle.flows == 0) port.bundles.push_back(&bundle);
            if (bundle.flows + more == 0)
                port.bundles.erase(std::find(port.bundles.begin(), port.bundles.end(), &bundle));
            port.flows += more;
        }
        bundle.flows += more;
    }

    // Gives a rate to each bundle, whose rate must be 0.
    void settle() {
        for (Size number = 0; number < capacity_.size(); ++number) {
            Port& port = ports_[number];
            port.spare = capacity_[number];
            port.rising = port.flows;
            port.share = port.spare / larger(port.rising, 1);
        }
        // The order in which the ports were settled last time is nearly right again, and saves searching.
        last_order_.swap(order_);
        order_.clear();
        for (int const port : last_order_) settle_from(port);
        for (int port = 0; port < capacity_.size(); ++port) settle_from(port);
    }

  private:
    struct Port {
        // What is left of it, and that divided by its `rising` flows, which have no rate yet.
        double spare = 0, share = 0;
        int flows = 0, rising = 0;
        std::vector<Bundle*> bundles;
    };

    void settle_from(int first) {
        while (ports_[first].rising > 0)
            for (int port = first; port != NONE;) port = settle_or_pass_on(port);
    }

    // Settles something at this port, or returns another that has less to share out.
    int settle_or_pass_on(int port) {
        double const share = ports_[port].share;
        bool is_limited = false;
        for (Bundle const* const bundle : ports_[port].bundles) {
            if (bundle->rate > 0) continue;
            int const other = bundle->up + bundle->down - port;
            if (ports_[other].share < share) return other;
            is_limited |= bundle->limit < share;
        }
        // Bundles whose limit is under the share get their limit first, which leaves more to the others.
        for (Bundle* const bundle : ports_[port].bundles) {
            if (bundle->rate > 0 || (is_limited && bundle->limit >= share)) continue;
            bundle->rate = smaller(share, bundle->limit);
            if (!(bundle->rate > 0)) throw std::range_error("a port is too slow to be shared");
            for (Port* const end : {&ports_[bundle->up], &ports_[bundle->down]}) {
                end->spare -= bundle->rate * bundle->flows;
                end->rising -= bundle->flows;
                end->share = end->spare / larger(end->rising, 1);
            }
        }
        if (!is_limited) order_.push_back(port);
        return NONE;
    }

    Span<double const> capacity_;
    std::vector<Port> ports_;
    std::vector<int> order_, last_order_;
};

// Writes when each flow ends.
inline void flow_ends(Flows flows, Span<double const> capacity, Span<Time> ends) {
    std::vector<int> coming(ends.size());
    std::iota(coming.begin(), coming.end(), 0);
    std::sort(coming.begin(), coming.end(), [&](int a, int b) { return flows.leaves[a] > flows.leaves[b]; });
    ends.fill(INFINITE);

    std::vector<std::unique_ptr<Bundle>> bundles;
    FairRates rates(capacity);
    for (Time now = 0; !coming.empty() || !bundles.empty();) {
        rates.settle();
        Time then = coming.empty() ? INFINITE : flows.leaves[coming.back()];
        for (auto const& bundle : bundles) {
            bundle->first_end = now + larger(bundle->first_goal - bundle->got, 0.0) / bundle->rate;
            then = smaller(bundle->first_end, then);
        }
        if (!(then < INFINITE)) return;
        for (std::size_t at = bundles.size(); at-- > 0;) {
            Bundle& bundle = *bundles[at];
            bundle.got += std::exchange(bundle.rate, 0.0) * (then - now);
            if (bundle.first_end > then) continue;
            bundle.got = bundle.first_goal;
            auto& goals = bundle.flow_by_goal;
            for (; !goals.empty() && goals.begin()->first <= bundle.got; rates.count(bundle, -1))
                ends[goals.extract(goals.begin()).mapped()] = then;
            if (goals.empty()) {
                bundles[at].swap(bundles.back());
                bundles.pop_back();
            } else {
                bundle.first_goal = goals.begin()->first;
            }
        }
        for (now = then; !coming.empty() && flows.leaves[coming.back()] <= now; coming.pop_back()) {
            int const flow = coming.back();
            Bundle* bundle = rates.find(flows.up[flow], flows.down[flow], flows.limit[flow]);
            if (!bundle) {
                bundles.push_back(
                    std::make_unique<Bundle>(Bundle{flows.up[flow], flows.down[flow], flows.limit[flow]}));
                bundle = bundles.back().get();
            }
            rates.count(*bundle, 1);
            bundle->flow_by_goal.emplace(bundle->got + flows.size[flow], flow);
            bundle->first_goal = bundle->flow_by_goal.begin()->first;
        }
    }
}

} // namespace jaxsched::check
