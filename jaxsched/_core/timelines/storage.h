// Outputs on disk. A task's booking begins with its start, and stays open until it and all its children are
// placed. So a task must find room from its start on for good, and an order can get stuck.
#pragma once

#include "../plan.h"

namespace jaxsched {

class StorageTimelines {
  public:
    StorageTimelines(Model const& model, Arena& arena)
        : reach_(CHANGES_A_GAP * model.resources.gaps),
          changes_(arena.take<Change>(model.rules.storage.changes)),
          disks_(arena.take<Disk>(model.rules.storage.capacity.size())),
          unplaced_(arena.take<int>(model.rules.storage.keeps.size())) {}

    void clear(Model const& model) {
        disks_.fill({0, 0});
        for (int const task : dealt(int(unplaced_.size())))
            unplaced_[task] = 1 + model.graph[BACKWARD].arcs(task).size();
        Lanes::join();
    }

    // Puts the slot's start off to the end of the last stretch that is too full, or that is fuller than what
    // stays.
    void delay(Storage const& storage, int task, Slot& slot) const {
        if (!storage.binds(task, slot.mode)) return;
        int const disk = storage.disk[slot.mode];
        Span<Change> const own = of(storage, disk);
        double held = disks_[disk].open;
        double const most = larger(storage.capacity[disk] - storage.keeps[task], held);
        for (int at = int(own.size()) - 1; at >= 0 && own[at].time > slot.start; --at) {
            held -= own[at].amount;
            if (held <= most && own.size() - at <= reach_) continue;
            slot.start = own[at].time;
            slot.cause = own[at].cause;
            return;
        }
    }

    // By how much the task would overfill its disk however long it waited, as a time of excess.
    Time overdraft(Storage const& storage, int task, int mode) const {
        if (!storage.binds(task, mode)) return 0;
        int const disk = storage.disk[mode];
        return storage.weight * larger(disks_[disk].open + storage.keeps[task] - storage.capacity[disk], 0.0);
    }

    // The task's slot must be in the plan.
    void book(Model const& model, Plan const& plan, int task) {
        if (unplaced_.empty()) return;
        Storage const& storage = model.rules.storage;
        insert(storage, plan.mode[task], {plan.start[task], storage.keeps[task], task, NONE});
        each_input(model, task, [&](int writer) {
            if (--unplaced_[writer] > 0) return;
            int last = writer;
            for (int const arc : model.graph[BACKWARD].arcs(writer))
                if (int const child = model.graph[BACKWARD].neighbour[arc];
                    plan.finish[child] >= plan.finish[last])
                    last = child;
            Time const until = larger(plan.finish[last], storage.read_until[writer]);
            insert(storage, plan.mode[writer], {until, -storage.keeps[writer], writer, last});
        });
    }

    void cancel(Model const& model, Plan const& plan, int task) {
        if (unplaced_.empty()) return;
        Storage const& storage = model.rules.storage;
        each_input(model, task, [&](int writer) {
            if (unplaced_[writer]++ == 0) erase(storage, plan.mode[writer], writer);
        });
        erase(storage, plan.mode[task], task);
    }

    // Adds what is held too much whenever a task starts that has not begun.
    void judge(Rules const& rules, Breach& breach) const {
        Storage const& storage = rules.storage;
        for (int const disk : upto(int(disks_.size()))) {
            Span<Change> const own = of(storage, disk);
            double held = 0;
            int culprit = NONE;
            for (int const at : upto(int(own.size()))) {
                held += own[at].amount;
                if (own[at].amount > 0 && rules.standing[own[at].task] != BEGUN) culprit = own[at].task;
                if (at + 1 < own.size() && own[at + 1].time == own[at].time) continue;
                if (culprit != NONE)
                    breach.add(storage.weight * larger(held - storage.capacity[disk], 0.0), culprit);
                culprit = NONE;
            }
        }
    }

  private:
    // The output of `task` comes or goes. It goes when the task `cause` ends.
    struct Change {
        Time time;
        double amount;
        int task;
        int cause;
    };

    struct Disk {
        double open; // What is held after the last change.
        int size;
    };

    Span<Change> of(Storage const& storage, int disk) const {
        return changes_.slice(storage.first_change[disk], disks_[disk].size);
    }

    // Visits the tasks whose outputs this one needs on disk: itself and its parents.
    template <class Visit> static void each_input(Model const& model, int task, Visit visit) {
        Range const arcs = model.graph[FORWARD].arcs(task);
        for (int const arc : Range{arcs.first - 1, arcs.first + arcs.size()})
            visit(arc < arcs.first ? task : model.graph[FORWARD].neighbour[arc]);
    }

    // At one time, what goes comes before what arrives.
    void insert(Storage const& storage, int mode, Change const& change) {
        if (!storage.binds(change.task, mode)) return;
        Disk& disk = disks_[storage.disk[mode]];
        disk.open += change.amount;
        int at = disk.size++;
        Span<Change> const own = of(storage, storage.disk[mode]);
        for (; at > 0 && (own[at - 1].time > change.time ||
                          (own[at - 1].time == change.time && own[at - 1].amount > change.amount));
             --at)
            own[at] = own[at - 1];
        own[at] = change;
    }

    // Takes back the task's release if it has one, and else its booking.
    void erase(Storage const& storage, int mode, int task) {
        if (!storage.binds(task, mode)) return;
        Span<Change> const own = of(storage, storage.disk[mode]);
        int found = NONE;
        for (int const at : upto(int(own.size())))
            if (own[at].task == task && (found == NONE || own[at].amount < 0)) found = at;
        Disk& disk = disks_[storage.disk[mode]];
        disk.open -= own[found].amount;
        for (--disk.size; found < disk.size; ++found) own[found] = own[found + 1];
    }

    static constexpr int CHANGES_A_GAP = 32;

    int reach_; // A task starts before at most so many of the latest changes.
    Span<Change> changes_;
    Span<Disk> disks_;
    Span<int> unplaced_; // Of each task and its children, how many are not placed.
};

} // namespace jaxsched
