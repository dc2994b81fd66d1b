// What is left of the stocks, if each free task takes the least that it can.
#pragma once

#include "plan.h"

namespace jaxsched {

class StockKeeper {
  public:
    StockKeeper(Model const& model, Arena& arena)
        : spare_(arena.take<double>(model.rules.stocks.stock.size())) {}

    void count(Model const& model, Plan const& plan) const {
        for (int const stock : upto(int(spare_.size()))) {
            double used = 0;
            for (int const task : dealt(model.tasks)) used += use(model, task, plan.mode[task], stock);
            spare_[stock] = model.rules.stocks.stock[stock] - sum_of_lanes(used);
        }
    }

    // The overdraft, as a time of excess, if a task changed its mode. Either mode may be `FREE`.
    Time overdraft(Model const& model, int task, int from, int to) const {
        Time excess = 0;
        for (int const stock : upto(int(spare_.size()))) {
            double const more = use(model, task, to, stock) - use(model, task, from, stock);
            excess += larger(more - spare_[stock], 0.0) * model.rules.stocks.weight[stock];
        }
        return excess;
    }

    Time overdraft(Model const& model) const { return overdraft(model, 0, FREE, FREE); }

    void change(Model const& model, int task, int from, int to) const {
        for (int const stock : upto(int(spare_.size())))
            spare_[stock] -= use(model, task, to, stock) - use(model, task, from, stock);
    }

  private:
    double use(Model const& model, int task, int mode, int stock) const {
        Stocks const& stocks = model.rules.stocks;
        return mode == FREE ? stocks.least[task * spare_.size() + stock]
                            : stocks.use[model.row(task, mode) * spare_.size() + stock];
    }

    Span<double> spare_;
};

} // namespace jaxsched
