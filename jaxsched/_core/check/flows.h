// The checker's own account of flows that share ports. Unlike the simulation, it finds all rates anew at each
// event.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <stdexcept>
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
};

// Max-min fair rates. A port's bundles are settled once none of them is held back more elsewhere.
class FairRates {
  public:
    explicit FairRates(Span<double const> capacity)
        : capacity_(capacity), ports_(capacity.size()), through_(capacity.size()) {}

    // Gives a rate to each bundle, which must have flows.
    void settle(std::vector<Bundle>& bundles) {
        for (Bundle const& bundle : bundles)
            for (int const port : {bundle.up, bundle.down}) through_[port].clear();
        for (Bundle& bundle : bundles) {
            bundle.rate = 0;
            for (int const port : {bundle.up, bundle.down}) {
                if (!ports_[port].is_listed) order_.push_back(port);
                ports_[port] = {capacity_[port], ports_[port].rising + bundle.flows, true};
                through_[port].push_back(&bundle);
            }
        }
        // The order in which the ports were settled last time is nearly right again, and saves searching.
        last_order_.swap(order_);
        order_.clear();
        for (int const port : last_order_) ports_[port].is_listed = false;
        for (int const first : last_order_) {
            while (ports_[first].rising > 0) {
                int port = first;
                while (port != NONE) port = settle_or_pass_on(port);
            }
        }
    }

  private:
    struct Port {
        double spare = 0;
        // How many of its flows have no rate yet.
        int rising = 0;
        bool is_listed = false;
    };

    double share(int port) const { return ports_[port].spare / ports_[port].rising; }

    // Settles something at this port, or returns another that has less to share out.
    int settle_or_pass_on(int port) {
        double const own = share(port);
        bool is_limited = false;
        for (Bundle* const bundle : through_[port]) {
            if (bundle->rate > 0) continue;
            int const other = bundle->up + bundle->down - port;
            if (share(other) < own) return other;
            is_limited |= bundle->limit < own;
        }
        // A bundle whose limit is under its share gets the limit, and the others then get more.
        for (Bundle* const bundle : through_[port]) {
            if (bundle->rate > 0 || (is_limited && bundle->limit >= own)) continue;
            bundle->rate = smaller(own, bundle->limit);
            if (!(bundle->rate > 0)) throw std::range_error("a port is too slow to be shared");
            for (int const end : {bundle->up, bundle->down}) {
                ports_[end].spare -= bundle->rate * bundle->flows;
                ports_[end].rising -= bundle->flows;
            }
        }
        if (!is_limited) {
            order_.push_back(port);
            ports_[port].is_listed = true;
        }
        return NONE;
    }

    Span<double const> capacity_;
    std::vector<Port> ports_;
    std::vector<std::vector<Bundle*>> through_;
    std::vector<int> order_, last_order_;
};

// Writes when each flow ends.
inline void flow_ends(Flows flows, Span<double const> capacity, Span<Time> ends) {
    std::vector<int> coming(ends.size());
    std::iota(coming.begin(), coming.end(), 0);
    std::sort(coming.begin(), coming.end(), [&](int a, int b) { return flows.leaves[a] > flows.leaves[b]; });
    ends.fill(INFINITE);

    // What each flow of a bundle has `got` since the bundle was made, and its flows by the amount that ends them.
    struct Progress {
        double got = 0, first_goal = 0;
        Time first_end = 0;
        std::multimap<double, int> goals;
    };
    std::vector<Bundle> bundles;
    std::vector<Progress> progress;
    FairRates rates(capacity);
    for (Time now = 0; !coming.empty() || !bundles.empty();) {
        rates.settle(bundles);
        Time then = coming.empty() ? INFINITE : flows.leaves[coming.back()];
        for (std::size_t at = 0; at < bundles.size(); ++at) {
            Progress& own = progress[at];
            own.first_end = now + larger(own.first_goal - own.got, 0.0) / bundles[at].rate;
            then = smaller(own.first_end, then);
        }
        if (!(then < INFINITE)) return;
        for (std::size_t at = bundles.size(); at-- > 0;) {
            Progress& own = progress[at];
            own.got = own.first_end > then ? own.got + bundles[at].rate * (then - now) : own.first_goal;
            if (own.first_end > then) continue;
            for (; !own.goals.empty() && own.goals.begin()->first <= own.got; --bundles[at].flows)
                ends[own.goals.extract(own.goals.begin()).mapped()] = then;
            if (!own.goals.empty()) {
                own.first_goal = own.goals.begin()->first;
                continue;
            }
            std::swap(own, progress.back());
            bundles[at] = bundles.back();
            progress.pop_back();
            bundles.pop_back();
        }
        for (now = then; !coming.empty() && flows.leaves[coming.back()] <= now; coming.pop_back()) {
            int const flow = coming.back();
            Bundle const alone{flows.up[flow], flows.down[flow], flows.limit[flow]};
            auto const is_alike = [&](Bundle const& one) {
                return one.up == alone.up && one.down == alone.down && one.limit == alone.limit;
            };
            std::size_t const at = std::find_if(bundles.begin(), bundles.end(), is_alike) - bundles.begin();
            if (at == bundles.size()) {
                bundles.push_back(alone);
                progress.emplace_back();
            }
            ++bundles[at].flows;
            progress[at].goals.emplace(progress[at].got + flows.size[flow], flow);
            progress[at].first_goal = progress[at].goals.begin()->first;
        }
    }
}

} // namespace jaxsched::check
