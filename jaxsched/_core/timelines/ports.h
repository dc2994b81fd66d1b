// An estimate of what shared ports do to transfers: each port works off what it is given, in the plan's
// order. The true rates depend on all that flows at once, so only a simulation can judge a finished plan.
#pragma once

#include "../plan.h"

namespace jaxsched {

class PortTimelines {
  public:
    PortTimelines(Model const& model, Arena& arena)
        : arrival_(arena.take<Arrival>(model.has_ports() ? model.tasks : 0)),
          ports_(arena.take<Port>(model.has_ports() ? model.machines : 0)) {}

    void clear() {
        arrival_.fill({-INFINITE, NONE});
        ports_.fill({0, 0, NONE});
    }

    void delay(int task, Slot& slot) const {
        if (arrival_[task].time <= slot.start) return;
        slot.start = arrival_[task].time;
        slot.cause = arrival_[task].sender;
    }

    // Sends a task's outputs, so its children must have their modes. They share its port, and leave as one.
    void book(Model const& model, Plan const& plan, int task) {
        Transfers const& transfers = model.transfers;
        int const here = model.machine[plan.mode[task]];
        auto const machine_of = [&](int item) { return model.machine[plan.mode[transfers.child[item]]]; };
        Time const finish = plan.finish[task];

        double total = 0;
        for (int const item : transfers.items(task)) {
            int const there = machine_of(item);
            Port& port = ports_[there];
            if (there == here || port.parcel == transfers.parcel[item]) continue;
            port.parcel = transfers.parcel[item];
            port.receives_until =
                larger(port.receives_until, finish) + transfers.size[item] * transfers.pace[there];
            total += transfers.size[item];
        }
        if (total == 0) return;
        Time& sent = ports_[here].sends_until;
        sent = larger(sent, finish) + total * transfers.pace[here];

        for (int const item : transfers.items(task)) {
            int const child = transfers.child[item];
            int const there = machine_of(item);
            if (there == here) continue;
            Graph const& graph = model.graph[FORWARD];
            Time const latency =
                graph.has_delays() ? graph.latency[plan.mode[task] * model.modes + plan.mode[child]] : 0;
            Time const time = larger(sent, ports_[there].receives_until) + latency;
            if (time > arrival_[child].time) arrival_[child] = {time, task};
        }
    }

  private:
    struct Arrival {
        Time time;
        int sender;
    };

    struct Port {
        Time sends_until;
        Time receives_until;
        int parcel; // The last that came in.
    };

    Span<Arrival> arrival_;
    Span<Port> ports_;
};

} // namespace jaxsched
