// The decoder, which gives a plan its times. `earliest_start` is the core's rule for when a task may start.
#pragma once

#include "groups.h"
#include "lags.h"
#include "platform/vectors.h"
#include "stocks.h"
#include "timelines/calendar.h"
#include "timelines/cumulative.h"
#include "timelines/grid.h"
#include "timelines/ports.h"
#include "timelines/sequence.h"
#include "timelines/storage.h"
#include "timelines/unary.h"

namespace jaxsched {

// How free tasks choose their modes. A search derives its own from this one, and hides what it changes.
struct Preference {
    static constexpr bool MEETS_RULES = MAY_HAVE_RULES;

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
          sequences_(model, arena), lags_(model, arena), stocks_(model, arena), storage_(model, arena),
          groups_(model, arena), ready_(arena.take<Time>(model.modes)) {}

    // Puts each task in turn into its earliest slot. For as long as the plan follows a `known` one, which
    // has been placed before, it takes that one's slots. Returns whether it did so to the end.
    template <class Choice = Preference>
    bool place(Model const& model, Plan& plan, Choice&& choice = {}, Plan const* known = nullptr) {
        bool follows = false;
        with_widest_vectors([&] { follows = place_any(model, plan, choice, known); });
        return follows;
    }

    Groups const& groups() const { return groups_; }

    // Books the tasks that began earlier in backward time too, where the plan's time 0 is known to be 0.
    void mirror_running(bool mirrors) { mirrors_running_ = mirrors; }

    // The work done so far, in tasks placed.
    Size work() const { return work_; }

  private:
    template <class Choice>
    bool place_any(Model const& model, Plan& plan, Choice& choice, Plan const* known) {
        if constexpr (Choice::MEETS_RULES)
            if (model.has_rules()) return place_by_rules(model, plan, choice, known);
        return place_all(model, plan, choice, known);
    }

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
            Slot const slot =
                follows ? known->slot(task)
                        : earliest_start<false, Lanes>(model, plan, task, mode, choice.release(task, mode));
            book<false>(model, plan, task, slot);
            choice.placed(task, slot);
            makespan = larger(makespan, slot.finish + graph.tail(task, mode));
        }
        plan.makespan = makespan;
        work_ += Size(model.tasks) * (1 + model.resources.words * (model.resources.grid_length > 0 ? 1 : 3));
        return follows;
    }

    // The fixed tasks come first. Where a greatest lag breaks, the pass goes back to the task that it pushes,
    // for as long as its patience lasts.
    template <class Choice>
    JAXSCHED_OUT_OF_LINE bool place_by_rules(Model const& model, Plan& plan, Choice& choice,
                                             Plan const* known) {
        Rules const& rules = model.rules;
        if (rules.has_one_order) groups_.gather(rules, plan);
        clear(model, plan.direction);
        sequences_.clear();
        lags_.clear();
        storage_.clear(model);
        stocks_.count(model, plan);
        absent_ = 0;
        // A known plan's slots may have been pushed by later tasks.
        bool follows = known != nullptr && rules.patience == 0;
        Size const patience = Size(rules.patience) * model.tasks;
        Size taken_back = 0;
        int const fixed = int(rules.fixed.size());
        for (int turn = -fixed; turn < model.tasks; ++turn) {
            int const task = turn < 0 ? rules.fixed[fixed + turn] : plan.order[turn];
            follows = follows && (turn < 0 || known->order[turn] == task);
            if (turn >= 0 && rules.standing[task] != MOVABLE) continue;
            if (plan.mode[task] == FREE) {
                plan.mode[task] = best_mode_by_rules(model, plan, task, choice);
                stocks_.change(model, task, FREE, plan.mode[task]);
            }
            follows = follows && known->mode[task] == plan.mode[task];
            Slot slot{};
            do
                slot = follows ? known->slot(task)
                               : earliest_start<true, Lanes>(model, plan, task, plan.mode[task],
                                                             choice.release(task, plan.mode[task]));
            while (book_absences(rules.absences, slot.finish));
            book<true>(model, plan, task, slot);
            storage_.book(model, plan, task);
            lags_.place(task, turn);
            choice.placed(task, slot);
            work_ += follows ? 1 : 2 + model.resources.words;
            for (int const back = taken_back < patience ? lags_.push(rules, plan, task) : LagKeeper::UNPLACED;
                 turn >= back; --turn, ++taken_back)
                cancel(model, plan, plan.order[turn]);
            // Tasks that greatest lags tie together may try one gap after another. With little patience left,
            // they skip those.
            sequences_.fill_gaps(2 * taken_back <= Size(rules.patience) * (turn + HEAD_START));
        }
        judge(model, plan);
        return follows;
    }

    // The task waits for its release, its inputs, its lags and room for its output, and then for all that it
    // holds.
    template <bool RULES, class Team>
    Slot earliest_start(Model const& model, Plan const& plan, int task, int mode, Time release) const {
        Slot slot{mode, NONE, larger(model.graph[plan.direction].head(task, mode), release), 0};
        if constexpr (RULES) {
            Calendar const calendar(model, task, mode);
            if (model.rules.standing[task] == BEGUN)
                return {mode, NONE, slot.start, slot.start + model.time(task, mode)};
            if (model.rules.standing[task] == MOVABLE) {
                wait_for_inputs(model, plan, task, slot);
                lags_.delay(model.rules, plan, task, slot);
                storage_.delay(model.rules.storage, task, slot);
                if (slot.finish > 0) slot.start = calendar.start_for(slot.start, slot.finish);
            }
            return fitted_by_rules<Team>(model, task, slot, calendar);
        }
        wait_for_inputs(model, plan, task, slot);
        if (model.has_ports()) ports_.delay(task, slot);
        return fitted<Team>(model, task, slot, INFINITE);
    }

    static void wait_for_inputs(Model const& model, Plan const& plan, int task, Slot& slot) {
        Graph const& graph = model.graph[plan.direction];
        for (int const arc : graph.arcs(task)) {
            int const parent = graph.neighbour[arc];
            Time const arrival = plan.finish[parent] + model.delay(graph, arc, plan.mode[parent], slot.mode);
            slot.cause = arrival >= slot.start ? parent : slot.cause;
            slot.start = larger(arrival, slot.start);
        }
    }

    template <class Team>
    void wait_for_word(Resources const& resources, Size row, int word, Slot& slot, Time time,
                       Time latest) const {
        if (Draw const draw = draw_of(resources, resources.need, row, slot.mode, word); draw.amount)
            resources.grid_length > 0 ? grid_.delay<Team>(slot, time, draw)
                                      : cumulative_.delay<Team>(slot, time, draw, latest);
    }

    // Asks each timeline until none moves the start, or until that is past `latest`. The `Team` does it
    // together.
    template <class Team> Slot fitted(Model const& model, int task, Slot slot, Time latest) const {
        Resources const& resources = model.resources;
        Time const time = model.time(task, slot.mode);
        int const count = time > 0 ? resources.words + resources.is_exclusive[task] : 0;
        for (int timeline = 0, agreed = 0; agreed < count;) {
            Time const before = slot.start;
            timeline == resources.words ? unary_.delay(slot, time)
                                        : wait_for_word<Team>(resources, task, timeline, slot, time, latest);
            if (count == 1 || slot.start >= latest) break;
            agreed = slot.start > before ? 1 : agreed + 1;
            timeline = timeline + 1 == count ? 0 : timeline + 1;
        }
        slot.finish = slot.start + time;
        return slot;
    }

    // Asks the calendar and each timeline until none moves the start.
    template <class Team>
    Slot fitted_by_rules(Model const& model, int task, Slot slot, Calendar const& calendar) const {
        Rules const& rules = model.rules;
        Time const time = model.time(task, slot.mode);
        Span<int const> const machines = rules.machines.held[Size(task) * model.modes + slot.mode];
        int const count = time > 0 ? int(machines.size()) + model.resources.words : 0;
        Time length = calendar.delay(slot.start);
        for (int timeline = 0, agreed = 0; agreed < count;
             timeline = timeline + 1 == count ? 0 : timeline + 1) {
            Time const before = slot.start;
            // A task that pauses here may be shorter in the next gap, so it goes no further than that.
            Time const latest = length > time ? before * (1 + ROUNDING) + 1e-300 : INFINITE;
            if (timeline < machines.size())
                sequences_.delay(rules, machines[timeline], task, slot, length, latest);
            else
                wait_for_word<Team>(model.resources, model.row(task, slot.mode),
                                    timeline - int(machines.size()), slot, length, latest);
            agreed = slot.start > before ? 1 : agreed + 1;
            if (slot.start == before || calendar.is_always_open()) continue;
            Time const offered = slot.start;
            length = calendar.delay(slot.start);
            agreed = slot.start == offered && length == time && latest == INFINITE;
        }
        slot.finish = slot.start + length;
        return slot;
    }

    // The mode of least charge among those that break the stocks and the task's window least.
    template <class Choice>
    int best_mode_by_rules(Model const& model, Plan const& plan, int task, Choice const& choice) {
        Span<int const> const choices = model.choices(task);
        if (choices.size() == 1) return choices[0];
        int best = choices[0];
        double least = INFINITE;
        for (int const at : dealt(int(choices.size()))) {
            Slot const slot = earliest_start<true, OneLane>(model, plan, task, choices[at], 0);
            Time const breach = stocks_.overdraft(model, task, FREE, slot.mode) +
                                lateness(model.rules, task, slot.start) +
                                storage_.overdraft(model.rules.storage, task, slot.mode);
            double const charge = choice.charge(model, plan, task, slot) + BREACH_CHARGE * breach;
            best = charge < least ? slot.mode : best;
            least = smaller(charge, least);
        }
        work_ += choices.size() * (1 + model.resources.words);
        return Lanes::of(lane_of_least(least), best);
    }

    static Time lateness(Rules const& rules, int task, Time start) {
        if (rules.latest_start.empty()) return 0;
        return start * (1 - ROUNDING) > rules.latest_start[task] ? start - rules.latest_start[task] : 0;
    }

    // Sums up a plan that was placed by the rules.
    void judge(Model const& model, Plan& plan) const {
        Rules const& rules = model.rules;
        Breach breach;
        breach.add(stocks_.overdraft(model), NONE);
        lags_.judge(rules, plan, breach);
        storage_.judge(rules, breach);
        for (int const task : upto(int(rules.latest_start.size())))
            breach.add(lateness(rules, task, plan.start[task]), task);
        for (int const task : rules.fixed) {
            Slot ready{plan.mode[task], NONE, 0, 0};
            wait_for_inputs(model, plan, task, ready);
            if (ready.start * (1 - ROUNDING) > plan.start[task])
                breach.add(ready.start - plan.start[task], ready.cause);
        }
        plan.setup_time = 0;
        for (int const machine :
             upto(rules.has_one_order || model.goal.setup_time > 0 ? int(rules.machines.opens.size()) : 0)) {
            int before = NONE;
            for (auto const& booking : sequences_.of(rules, machine)) {
                plan.setup_time += rules.machines.setup(machine, before, booking.task);
                if (rules.has_one_order && rules.machines.in_order[machine] && before != NONE &&
                    groups_.rank(rules, before) > groups_.rank(rules, booking.task))
                    breach.add(model.typical_time, booking.task);
                before = booking.task;
            }
        }
        plan.breach = breach;
        Time makespan = 0;
        for (int const task : dealt(model.tasks))
            makespan =
                larger(makespan, plan.finish[task] + model.graph[plan.direction].tail(task, plan.mode[task]));
        plan.makespan = largest_of_lanes(makespan);
    }

    // Books what is away from before this time on, unless it has been, and returns whether there was any. No
    // task reaches beyond those that are booked, so none is overdrawn.
    bool book_absences(Absences const& absences, Time until) {
        int const first = absent_;
        for (; absent_ < absences.from.size() && absences.from[absent_] < until; ++absent_)
            cumulative_.book(NONE, absences.from[absent_], absences.until[absent_],
                             {absences.profile[absent_], absences.amount[absent_], 0});
        return absent_ > first;
    }

    void cancel(Model const& model, Plan const& plan, int task) {
        if (model.rules.standing[task] != MOVABLE) return;
        Resources const& resources = model.resources;
        int const mode = plan.mode[task];
        lags_.cancel(task);
        storage_.cancel(model, plan, task);
        if (!(plan.finish[task] > plan.start[task])) return;
        for (int const machine : model.rules.machines.held[Size(task) * model.modes + mode])
            sequences_.cancel(model.rules, machine, task);
        for (int const word : upto(resources.words))
            if (Draw const draw = draw_of(resources, resources.need, model.row(task, mode), mode, word);
                draw.amount)
                cumulative_.cancel(plan.start[task], plan.finish[task], draw);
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

    template <bool RULES> void book(Model const& model, Plan& plan, int task, Slot const& slot) {
        Resources const& resources = model.resources;
        plan.mode[task] = slot.mode;
        plan.cause[task] = slot.cause;
        plan.start[task] = slot.start;
        plan.finish[task] = slot.finish;
        if (model.has_ports()) ports_.book(model, plan, task);
        if (!(slot.finish > slot.start)) return;
        if constexpr (RULES) {
            for (int const machine : model.rules.machines.held[Size(task) * model.modes + slot.mode])
                sequences_.book(model.rules, machine, task, slot);
            // What such a task still holds of the other resources is among the absences.
            if (model.rules.standing[task] == BEGUN) return;
        } else if (resources.is_exclusive[task]) {
            unary_.book(task, slot);
        }
        Size const row = RULES ? model.row(task, slot.mode) : task;
        for (int const word : upto(resources.words))
            if (Draw const draw = draw_of(resources, resources.need, row, slot.mode, word); draw.amount)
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

    static Draw draw_of(Resources const& resources, Span<Word const> need, Size row, int mode, int word) {
        int const profile = resources.profile[mode * resources.words + word];
        return {profile, need[row * resources.words + word] & resources.limited[profile],
                resources.guard[word]};
    }

    // A free task would rather end this much later than break a rule by one unit of time.
    static constexpr double BREACH_CHARGE = 1e3;

    static constexpr int HEAD_START = 64;

    UnaryTimelines unary_;
    CumulativeTimelines cumulative_;
    GridTimelines grid_;
    PortTimelines ports_;
    SequenceTimelines sequences_;
    LagKeeper lags_;
    StockKeeper stocks_;
    StorageTimelines storage_;
    Groups groups_;
    int absent_ = 0; // How many of the absences are booked.
    Span<Time> ready_;
    bool mirrors_running_ = false;
    Size work_ = 0;
};

} // namespace jaxsched
