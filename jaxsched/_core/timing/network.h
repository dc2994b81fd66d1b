// Transfers that flow through ports at their max-min fair rates.
//
// Each port has a level, the most that it gives to one transfer, and a transfer flows at the least of its two
// levels and its own limit. A port's level follows from those at the other ends of its transfers. So after a
// change only the ports that it reaches are filled again, until no level moves. That ends whatever the
// rounding, since a level depends only on lower ones.
#pragma once

#include <algorithm>
#include <utility>

#include "groups.h"

namespace jaxsched::timing {

// The port that sends, the one that receives, and the most that one transfer may get.
struct Path {
    int sender;
    int receiver;
    double limit;
};

class Network {
  public:
    // Every path must have a port of finite capacity.
    explicit Network(Span<double const> capacity)
        : ports_(capacity.size()), level_(capacity.size(), INFINITE), next_end_(capacity.size(), INFINITE) {
        for (Size port = 0; port < capacity.size(); ++port) ports_[port].capacity = capacity[port];
    }

    // Begins a transfer at the moment of the last `advance`.
    void send(Path path, double size, int transfer) {
        Route& route = routes_[route_along(path)];
        catch_up(route);
        route.ends.emplace(route.served + size, transfer);
        recount(route, 1);
    }

    // When the next transfer ends, unless another begins before.
    Time next_end() {
        if (queue_.empty()) return soonest_;
        while (!queue_.empty()) {
            int const port = queue_.top().second;
            queue_.pop();
            fill(port);
        }
        for (int const port : outdated_) retime(port);
        outdated_.clear();
        soonest_ = INFINITE;
        for (int const port : senders_) soonest_ = smaller(soonest_, next_end_[port]);
        return soonest_;
    }

    // Goes to a moment no later than `next_end`, and calls `ended` with each transfer that ends then.
    template <class Ended> void advance(Time now, Ended ended) {
        now_ = now;
        if (soonest_ > now) return;
        for (int const port : senders_) {
            if (next_end_[port] > now) continue;
            for (Size at = Size(ports_[port].users.size()) - 1; at >= 0; --at) {
                int const number = ports_[port].users[at].route;
                Route& route = routes_[number];
                if (route.end > now) continue;
                route.served = route.ends.top().first;
                route.since = now;
                while (!route.ends.empty() && route.ends.top().first <= route.served) {
                    ended(route.ends.top().second);
                    route.ends.pop();
                    recount(route, -1);
                }
                if (route.ends.empty()) close(number);
            }
        }
    }

    // What flows through a port, at the rates of the last `next_end`.
    double load(int port) const {
        double sum = 0;
        for (User const& user : ports_[port].users) sum += routes_[user.route].rate * user.transfers;
        return sum;
    }

  private:
    // The transfers along one path, which cost as much work as one. A transfer that had flowed since the
    // route was opened would have got `served` data by the time `since`. `ends` says how much of that ends
    // each.
    struct Route {
        Path path{};
        double rate = 0, served = 0;
        Time since = 0, end = INFINITE;
        LeastFirst<std::pair<double, int>> ends;
    };

    // A route as one of its ports sees it. `most` is what its limit and the `other` port allow a transfer.
    struct User {
        double most, limit;
        int route, other, transfers;
    };

    struct Port {
        double capacity = 0;
        int transfers = 0;
        bool is_queued = false, is_outdated = false, is_sender = false;
        std::vector<User> users;
    };

    int route_along(Path path) {
        Port& sender = ports_[path.sender];
        for (User const& user : sender.users)
            if (user.other == path.receiver && user.limit == path.limit) return user.route;
        if (closed_.empty()) {
            closed_.push_back(int(routes_.size()));
            routes_.emplace_back();
        }
        int const number = closed_.back();
        closed_.pop_back();
        Route& route = routes_[number];
        route.path = path;
        route.rate = route.served = 0;
        sender.users.push_back({0, path.limit, number, path.receiver, 0});
        ports_[path.receiver].users.push_back({0, path.limit, number, path.sender, 0});
        if (!std::exchange(sender.is_sender, true)) senders_.push_back(path.sender);
        return number;
    }

    std::vector<User>::iterator user_of(int port, Route const& route) {
        std::vector<User>& users = ports_[port].users;
        auto const number = &route - routes_.data();
        return std::find_if(users.begin(), users.end(),
                            [&](User const& user) { return user.route == number; });
    }

    void close(int number) {
        Route const& route = routes_[number];
        for (int const port : {route.path.sender, route.path.receiver})
            ports_[port].users.erase(user_of(port, route));
        closed_.push_back(number);
    }

    void recount(Route& route, int more) {
        route.rate = 0;
        for (int const port : {route.path.sender, route.path.receiver}) {
            user_of(port, route)->transfers += more;
            ports_[port].transfers += more;
            enqueue(port);
        }
    }

    void catch_up(Route& route) const {
        route.served += route.rate * (now_ - route.since);
        route.since = now_;
    }

    void enqueue(int port) {
        if (!std::exchange(ports_[port].is_queued, true)) queue_.emplace(level_[port], port);
    }

    // Finds a port's level: transfers that are held back elsewhere leave their part to the others.
    void fill(int number) {
        Port& port = ports_[number];
        port.is_queued = false;
        if (port.is_sender && !std::exchange(port.is_outdated, true)) outdated_.push_back(number);
        // The order changes little from one time to the next, so sorting by insertion is the fastest.
        std::vector<User>& users = port.users;
        for (std::size_t at = 0; at < users.size(); ++at) {
            users[at].most = smaller(users[at].limit, level_[users[at].other]);
            for (std::size_t to = at; to > 0 && users[to].most < users[to - 1].most; --to)
                std::swap(users[to], users[to - 1]);
        }
        double spare = port.capacity;
        int rising = port.transfers;
        double level = rising ? spare / rising : INFINITE;
        for (User const& user : users) {
            if (user.most >= level) break;
            spare -= user.most * user.transfers;
            rising -= user.transfers;
            level = rising ? larger(level, spare / rising) : INFINITE;
        }
        double const before = std::exchange(level_[number], level);
        if (level == before) return;
        for (User const& user : users)
            if (user.most > smaller(level, before)) enqueue(user.other);
    }

    // Gives the routes out of a port their rates and ends.
    void retime(int port) {
        ports_[port].is_outdated = false;
        Time soonest = INFINITE;
        for (User const& user : ports_[port].users) {
            Route& route = routes_[user.route];
            double const rate = smaller(smaller(user.limit, level_[user.other]), level_[port]);
            if (rate != route.rate) {
                catch_up(route);
                route.rate = rate;
                route.end = now_ + larger(route.ends.top().first - route.served, 0.0) / rate;
            }
            soonest = smaller(soonest, route.end);
        }
        next_end_[port] = soonest;
    }

    std::vector<Port> ports_;
    std::vector<double> level_;
    std::vector<Time> next_end_;
    std::vector<Route> routes_;
    // The routes that are out of use.
    std::vector<int> closed_;
    // The ports that have ever sent, and those of them whose rates may have changed.
    std::vector<int> senders_, outdated_;
    // The ports that must be filled again. Taking the lowest level first spares filling many of them twice.
    LeastFirst<std::pair<double, int>> queue_;
    Time now_ = 0, soonest_ = INFINITE;
};

} // namespace jaxsched::timing
