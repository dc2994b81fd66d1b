// Makes a model's rules of the arrays that Python passes.
#pragma once

#include "reader.h"
#include "rules.h"

namespace jaxsched {

class RulesReader : Reader {
  public:
    using Reader::Reader;

    Rules read() const {
        Rules rules;
        rules.any = flag("has_rules");
        if (!rules.any) return rules;
        rules.ways = count("ways", m_ + 1, 1);
        rules.way = indices("way", m_, rules.ways);
        for (Direction const direction : {FORWARD, BACKWARD}) {
            rules.precedence[direction] = precedence(direction);
            rules.lags[direction] = lags(direction);
        }
        rules.patience = count("patience", 1 << 24);
        Arguments::require(rules.patience == 0 || size_of("lag_other") > 0, "patience", "needs lags");
        rules.machines = machines();
        rules.calendars = calendars(rules.machines.opens.size());
        Span<Time const> const from = floats("absent_from");
        rules.absences = {from, floats("absent_until", from.size()),
                          indices("absent_profile", from.size(), words_of("capacity").size()),
                          words_of("absent_amount", from.size())};
        Size const stocks = floats("stock").size();
        rules.stocks = {floats("stock"), floats("stock_use", n_ * stocks * rules.ways),
                        floats("stock_least", n_ * stocks), floats("stock_weight", stocks)};
        rules.storage = storage();
        rules.old = old_plan();
        rules.standing = indices("standing", n_, BEGUN + 1);
        rules.fixed = indices("fixed", size_of("fixed"), n_);
        rules.latest_start = optional("latest_start", n_);
        rules.group = indices("group", n_, n_);
        rules.has_one_order = flag("has_one_order");
        rules.is_reversible = flag("is_reversible");
        return rules;
    }

  private:
    Graph precedence(Direction direction) const {
        Size const arcs = size_of("precedence_neighbour") / 2;
        Graph graph;
        graph.offsets = half(indices("precedence_offsets", 2 * (Size(n_) + 1), arcs + 1), direction);
        graph.neighbour = half(indices("precedence_neighbour", 2 * arcs, n_), direction);
        graph.data = half(floats("lead", 2 * arcs), direction);
        return graph;
    }

    Lags lags(Direction direction) const {
        Size const arcs = size_of("lag_other") / 2;
        return {half(indices("lag_offsets", 2 * (Size(n_) + 1), arcs + 1), direction),
                half(indices("lag_other", 2 * arcs, n_), direction),
                half(indices("lag_own_point", 2 * arcs, 2), direction),
                half(indices("lag_other_point", 2 * arcs, 2), direction),
                half(floats("lag_length", 2 * arcs), direction)};
    }

    Machines machines() const {
        Machines machines;
        machines.opens = floats("opens");
        Size const holders = machines.opens.size();
        Size const families = machines.families = count("families", 1 << 24, 1);
        machines.held = lists("held_offsets", "held", Size(n_) * m_, holders);
        machines.room = indices("booking_room", holders, size_of("held") + 1);
        machines.appends = indices("appends", holders, 2);
        machines.in_order = indices("in_order", holders, 2);
        machines.setups = floats("setups");
        machines.table =
            indices("setup_table", holders, machines.setups.size() / (families * (families + 1)), NONE);
        machines.family = indices("family", n_, families);
        return machines;
    }

    Storage storage() const {
        Size const disks = floats("disk_size").size();
        if (disks == 0) return {};
        int const changes = count("disk_changes", 1 << 30);
        return {floats("keeps", n_),
                indices("disk", m_, disks),
                floats("disk_size"),
                indices("first_change", disks, Size(changes) + 1),
                changes,
                floats("read_until", n_),
                indices("thrift", n_, n_),
                number("disk_weight")};
    }

    OldPlan old_plan() const {
        if (size_of("old_mode") == 0) return {};
        return {number("move_cost"), indices("old_mode", n_, m_, NONE), floats("old_start", n_),
                floats("old_finish", n_), indices("old_first", k_, n_ + 1)};
    }

    Calendars calendars(Size holders) const {
        Span<Time const> const from = floats("closed_from");
        return {lists("followed_offsets", "followed", from.empty() ? 0 : Size(n_) * m_, holders),
                indices("closed_offsets", holders + 1, from.size() + 1),
                from,
                floats("closed_until", from.size()),
                indices("pauses", n_, 2),
                number("tick")};
    }
};

} // namespace jaxsched
