// The decoder, which gives a plan its times. `earliest_start` is the core's rule for when a task may start.
#pragma once

#include "plan.h"
#include "platform/vectors.h"
#include "timelines/cumulative.h"
#include "timelines/grid.h"
#include "timelines/ports.h"
#include "timelines/unary.h"

namespace jaxsched {

// How free tasks choose their modes. A search derives its own from this one, and hides what it changes.
struct Preference {
    double bias = 0;      // How much a task minds its run time.
    double foresight = 1; // How much it minds its tail.
    double slope = 1;     // The least by which the charge grows with the finish.

    bool frees(Plan const& plan, int task) const { return plan.mode[task] == FREE; }
    Time release(int /*task*/, int /*mode*/) const { return -INFINITE; }
    void placed(int /*task*/, Slot const& /*slot*/) const {}

    double charge(Model const& model, Plan const& plan, int task, Slot const& slot) const {
        Time const tail = model.graph[plan.direction].tail(task, slot.mode);
        return slot.finish + foresight * tail + bias * (slot.finish - slot.start);
    }
};

class Decoder {
  public:
    // It can place any model that has no more tasks than this one, and the same resources.
    Decoder(Model const& model, Arena& arena)
        : unary_(model, arena), cumulative_(model, arena), grid_(model, arena), ports_(model, arena),
          ready_(arena.take<Time>(model.modes)) {}

    // Puts each task in turn into its earliest slot. For as long as the plan follows a `known` one, which
    // has been placed before, it takes that one's slots. Returns whether it did so to the end.
    template <class Choice = Preference>
    bool place(Model const& model, Plan& plan, Choice&& choice = {}, Plan const* known = nullptr) {
        bool follows = false;
        with_widest_vectors([&] { follows = place_all(model, plan, choice, known); });
        return follows;
    }

    // Books the tasks that began earlier in backward time too, where the plan's time 0 is known to be 0.
    void mirror_running(bool mirrors) { mirrors_running_ = mirrors; }

    // The work done so far, in tasks placed.
    Size work() const { return work_; }

  private:
    template <class Choice>
    JAXSCHED_OUT_OF_LINE bool place_all(Model const& model, Plan& plan, Choice& choice, Plan const* known) {
        Graph const& graph = model.graph[plan.direction];
        // What a task sends depends on its children, which come later.
        bool follows = known != nullptr && !model.has_ports();
        clear(model, plan.direction);
        Time makespan = 0;
        for (int const turn : upto(model.tasks)) {
            int const task = plan.order[turn];
            int mode = plan.mode[task];
            if (choice.frees(plan, task))
                mode = best_mode(model, plan, task, choice, known ? known->mode[task] : FREE);
            follows = follows && known->order[turn] == task && known->mode[task] == mode;
            Slot const slot = follows ? known->slot(task)
                                      : earliest_start(model, plan, task, mode, choice.release(task, mode));
            book(model, plan, task, slot);
            choice.placed(task, slot);
            makespan = larger(makespan, slot.finish + graph.tail(task, mode));
        }
        plan.makespan = makespan;
        work_ += Size(model.tasks) * (1 + model.resources.words * (model.resources.grid_length > 0 ? 1 : 3));
        return follows;
    }

    // The task waits for its release and its inputs, and then for all that it holds.
    Slot earliest_start(Model const& model, Plan const& plan, int task, int mode, Time release) const {
        Graph const& graph = model.graph[plan.direction];
        Slot slot{mode, NONE, larger(graph.head(task, mode), release), 0};
        for (int const arc : graph.arcs(task)) {
            int const parent = graph.neighbour[arc];
            Time const arrival = plan.finish[parent] + model.delay(graph, arc, plan.mode[parent], mode);
            slot.cause = arrival >= slot.start ? parent : slot.cause;
            slot.start = larger(arrival, slot.start);
        }
        if (model.has_ports()) ports_.delay(task, slot);
        return fitted<Lanes>(model, task, slot, INFINITE);
    }

    // Asks each timeline until none moves the start, or until that is past `latest`. The `Team` does it
    // together.
    template <class Team> Slot fitted(Model const& model, int task, Slot slot, Time latest) const {
        Resources const& resources = model.resources;
        Time const time = model.time(task, slot.mode);
        int const count = time > 0 ? resources.words + resources.is_exclusive[task] : 0;
        for (int timeline = 0, agreed = 0; agreed < count;) {
            Time const before = slot.start;
            if (timeline == resources.words) {
                unary_.delay(slot, time);
            } else if (Draw const draw = draw_of(resources, resources.need, task, slot.mode, timeline);
                       draw.amount) {
                resources.grid_length > 0 ? grid_.delay<Team>(slot, time, draw)
                                          : cumulative_.delay<Team>(slot, time, draw, latest);
            }
            if (count == 1 || slot.start >= latest) break;
            agreed = slot.start > before ? 1 : agreed + 1;
            timeline = timeline + 1 == count ? 0 : timeline + 1;
        }
        slot.finish = slot.start + time;
        return slot;
    }

    // The mode of least charge. The `likely` one is tried first, so that most others need no closer look.
    template <class Choice>
    int best_mode(Model const& model, Plan const& plan, int task, Choice const& choice, int likely) {
        Span<int const> const choices = model.choices(task);
        if (choices.size() == 1) return choices[0];
        Graph const& graph = model.graph[plan.direction];
        Time* __restrict const ready = ready_.begin();
        for (int const mode : dealt(model.modes)) ready[mode] = graph.head(task, mode);
        for (int const arc : graph.arcs(task)) {
            int const from = plan.mode[graph.neighbour[arc]];
            Time const finish = plan.finish[graph.neighbour[arc]];
            for (int const mode : dealt(model.modes))
                ready[mode] = larger(finish + model.delay(graph, arc, from, mode), ready[mode]);
        }
        int best = choices[0];
        double least = INFINITE;
        auto const consider = [&](int mode) {
            Slot const soonest{mode, NONE, ready[mode], ready[mode] + model.time(task, mode)};
            double const room = least - choice.charge(model, plan, task, soonest);
            if (!(room > 0)) return;
            Time const latest = soonest.start + 1.000001 * room / choice.slope;
            Slot const slot = fitted<OneLane>(model, task, soonest, latest);
            double const charge = slot.start > latest ? INFINITE : choice.charge(model, plan, task, slot);
            best = charge < least ? mode : best;
            least = smaller(charge, least);
        };
        for (int const at : dealt(likely == FREE ? 0 : -1, int(choices.size())))
            consider(at < 0 ? likely : choices[at]);
        work_ += choices.size() * (1 + 3 * model.resources.words) / 2;
        return Lanes::of(lane_of_least(least), best);
    }

    void book(Model const& model, Plan& plan, int task, Slot const& slot) {
        Resources const& resources = model.resources;
        plan.mode[task] = slot.mode;
        plan.cause[task] = slot.cause;
        plan.start[task] = slot.start;
        plan.finish[task] = slot.finish;
        if (model.has_ports()) ports_.book(model, plan, task);
        if (!(slot.finish > slot.start)) return;
        if (resources.is_exclusive[task]) unary_.book(task, slot);
        for (int const word : upto(resources.words))
            if (Draw const draw = draw_of(resources, resources.need, task, slot.mode, word); draw.amount)
                resources.grid_length > 0 ? grid_.book(task, slot.start, slot.finish, draw)
                                          : cumulative_.book(task, slot.start, slot.finish, draw);
    }

    void clear(Model const& model, Direction direction) {
        Resources const& resources = model.resources;
        unary_.clear();
        resources.grid_length > 0 ? grid_.clear() : cumulative_.clear();
        ports_.clear();
        if (direction == BACKWARD && !mirrors_running_) return;
        for (int const task : upto(int(resources.running_mode.size())))
            for (int const word : upto(resources.words)) {
                Draw const draw =
                    draw_of(resources, resources.running_need, task, resources.running_mode[task], word);
                Time const until = resources.running_until[task];
                if (direction == FORWARD) cumulative_.book(NONE, -INFINITE, until, draw);
                if (direction == BACKWARD) cumulative_.book(NONE, -until, INFINITE, draw);
            }
    }

    static Draw draw_of(Resources const& resources, Span<Word const> need, int task, int mode, int word) {
        int const profile = resources.profile[mode * resources.words + word];
        return {profile, need[Size(task) * resources.words + word] & resources.limited[profile],
                resources.guard[word]};
    }

    UnaryTimelines unary_;
    CumulativeTimelines cumulative_;
    GridTimelines grid_;
    PortTimelines ports_;
    Span<Time> ready_;
    bool mirrors_running_ = false;
    Size work_ = 0;
};

} // namespace jaxsched
