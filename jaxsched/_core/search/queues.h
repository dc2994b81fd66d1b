// A plan as a queue on each unary resource, with heads and tails that follow its moves.
#pragma once

#include "../plan.h"

namespace jaxsched {

// A task goes to a mode, and there in front of the task `before`, or last if that is `Queues::none`.
struct Insertion {
    int task;
    int mode;
    int before;
};

class Queues {
  public:
    // With such small indices a node is an odd number of words, and so lanes seldom read the same bank of
    // memory.
    using Index = short;
    static constexpr int MOST_TASKS = 32'767;

    // Each pair has an entry for each direction: the first looks at the past, and the second at the future.
    struct Node {
        Time path[2];  // The longest path up to and with the task: its finish, and its tail.
        Time ready[2]; // The longest that reaches it along an edge.
        Time time;
        Index beside[2]; // The task next to it in its queue. A task that takes no time is in none.
        Index chain[2];  // In a model of chains, its only neighbour in the graph.
        int mode;
        int turn; // Its position in the order.
    };

    Queues(Model const& model, Arena& arena)
        : none(model.tasks), model_(model), nodes_(arena.take_near<Node>(model.tasks + 1)),
          order_(arena.take_near<int>(model.tasks)), taken_(arena.take<int>(model.tasks)),
          sinks_(arena.take<int>(model.tasks)), ends_(arena.take<Index>(2 * Size(model.modes))) {}

    // The task that stands for none. All its times are 0.
    int const none;

    Node const& operator[](int task) const { return nodes_[task]; }
    int first(int mode) const { return ends_[2 * Size(mode)]; }
    Span<int> sinks() const { return sinks_.slice(0, sink_count_); }
    Size work() const { return work_; }

    void read(Plan const& plan) {
        order_.assign(plan.order);
        ends_.fill(Index(none));
        nodes_[none] = {};
        sink_count_ = 0;
        is_chains_ = !model_.graph[FORWARD].has_delays();
        for (int const turn : upto(model_.tasks)) {
            int const task = order_[turn];
            nodes_[task].turn = turn;
            for (int const direction : upto(2)) {
                Graph const& graph = model_.graph[direction];
                Range const arcs = graph.arcs(task);
                nodes_[task].chain[direction] = Index(arcs.size() > 0 ? graph.neighbour[arcs.first] : none);
                is_chains_ &= arcs.size() <= 1 && graph.head.values.size() == 1 && graph.head(0, 0) == 0;
            }
            if (nodes_[task].chain[BACKWARD] == none) sinks_[sink_count_++] = task;
            link({task, plan.mode[task], none});
        }
        retime(0, model_.tasks - 1);
    }

    void write(Plan& plan) const {
        plan.order.assign(order_);
        for (int const task : dealt(model_.tasks)) plan.mode[task] = nodes_[task].mode;
    }

    Time makespan() const {
        Time longest = 0;
        for (int const at : dealt(sink_count_)) longest = larger(longest, nodes_[sinks_[at]].path[FORWARD]);
        return largest_of_lanes(longest);
    }

    // Calls `visit(neighbour, delay)` for each task that this one would wait for in this mode.
    template <class Visit> void each_neighbour(Direction direction, int task, int mode, Visit visit) const {
        if (is_chains_) {
            if (int const other = nodes_[task].chain[direction]; other != none) visit(other, 0.0);
            return;
        }
        Graph const& graph = model_.graph[direction];
        for (int const arc : graph.arcs(task))
            visit(graph.neighbour[arc], model_.delay(graph, arc, nodes_[graph.neighbour[arc]].mode, mode));
    }

    // The longest path that would reach the task along an edge, if it took this mode.
    Time ready(Direction direction, int task, int mode) const {
        if (is_chains_) return nodes_[nodes_[task].chain[direction]].path[direction];
        Time longest = model_.graph[direction].head(task, mode);
        each_neighbour(direction, task, mode, [&](int other, Time delay) {
            longest = larger(longest, nodes_[other].path[direction] + delay);
        });
        return longest;
    }

    // The move must close no cycle.
    void apply(Insertion const& move) {
        Node const old = nodes_[move.task];
        if (old.time > 0) join(old.mode, old.beside[FORWARD], old.beside[BACKWARD]);
        link(move);
        reorder(move.task);
        int const own = nodes_[move.task].turn;
        retime(smaller(own, turn_of(old.beside[BACKWARD], own)),
               larger(own, turn_of(old.beside[FORWARD], own)));
    }

  private:
    int turn_of(int task, int otherwise) const { return task == none ? otherwise : nodes_[task].turn; }

    void join(int mode, int earlier, int later) {
        (earlier == none ? ends_[2 * Size(mode)] : nodes_[earlier].beside[BACKWARD]) = Index(later);
        (later == none ? ends_[2 * mode + 1] : nodes_[later].beside[FORWARD]) = Index(earlier);
    }

    void link(Insertion const& move) {
        Node& node = nodes_[move.task];
        node.mode = move.mode;
        node.time = model_.time(move.task, move.mode);
        node.beside[FORWARD] = node.beside[BACKWARD] = Index(none);
        if (node.time == 0) return;
        int const earlier =
            move.before == none ? ends_[2 * move.mode + 1] : nodes_[move.before].beside[FORWARD];
        join(move.mode, earlier, move.task);
        join(move.mode, move.task, move.before);
    }

    // Mends the order: the task passes its new neighbour, and takes along all between that depend on it.
    void reorder(int task) {
        int const own = nodes_[task].turn;
        int const earlier = turn_of(nodes_[task].beside[FORWARD], own);
        int const later = turn_of(nodes_[task].beside[BACKWARD], own);
        Direction const direction = later < own ? BACKWARD : FORWARD;
        int const step = direction == FORWARD ? 1 : -1;
        int const length = larger(larger(earlier - own, own - later), 0);
        int write = own;
        int taken = 0;
        for (int base = 0; base <= length; base += Lanes::COUNT) {
            bool const is_between = base + Lanes::own() <= length;
            int const other = order_[own + step * Lanes::from(base, length)];
            bool goes = false;
            for (int round = 0; round < Lanes::COUNT; ++round) {
                bool const went = goes;
                // A task that is taken along has no turn for the while.
                goes = other == task || nodes_[nodes_[other].beside[direction]].turn == NONE;
                each_neighbour(direction, other, 0,
                               [&](int neighbour, Time) { goes |= nodes_[neighbour].turn == NONE; });
                if (ON_GPU && goes) nodes_[other].turn = NONE;
                if (have_settled(goes != went)) break;
            }
            Votes const going = Lanes::vote(is_between && goes);
            Votes const staying = Lanes::vote(is_between && !goes);
            int const turn = write + step * Lanes::below(staying);
            if (is_between) {
                nodes_[other].turn = goes ? NONE : turn;
                (goes ? taken_[taken + Lanes::below(going)] : order_[turn]) = other;
            }
            Lanes::join();
            taken += Lanes::count(going);
            write += step * Lanes::count(staying);
        }
        for (int const at : dealt(taken))
            nodes_[order_[write + step * at] = taken_[at]].turn = write + step * at;
    }

    // New finishes from the turn `low` on, and new tails up to the turn `high`.
    void retime(int low, int high) {
        is_chains_ ? retime<true>(low, high) : retime<false>(low, high);
        work_ += (model_.tasks - low + high) / 4 + 1;
    }

    template <bool IS_CHAINS> void retime(int low, int high) {
        int const last = model_.tasks - 1;
        for (int turn = low; turn <= last; turn += Lanes::COUNT)
            retime<IS_CHAINS>(FORWARD, order_[Lanes::from(turn, last)]);
        for (int turn = high; turn >= 0; turn -= Lanes::COUNT)
            retime<IS_CHAINS>(BACKWARD, order_[-Lanes::from(-turn, 0)]);
    }

    // The lanes' tasks may wait for each other, so they are timed until none changes.
    template <bool IS_CHAINS> void retime(Direction direction, int task) {
        Node& node = nodes_[task];
        Time const& chain = nodes_[node.chain[direction]].path[direction];
        Time const& beside = nodes_[node.beside[direction]].path[direction];
        Time const time = node.time;
        Time path = node.path[direction];
        Time reached = 0;
        for (int round = 0; round < Lanes::COUNT; ++round) {
            Time const before = path;
            reached = IS_CHAINS ? chain : ready(direction, task, node.mode);
            node.path[direction] = path = larger(reached, beside) + time;
            if (have_settled(path != before)) break;
        }
        node.ready[direction] = reached;
        Lanes::join();
    }

    Model const& model_;
    Span<Node> nodes_;
    Span<int> order_; // It is topological for the edges and the queues together.
    Span<int> taken_;
    Span<int> sinks_;
    Span<Index> ends_; // `[m, 2]`, each queue's first and last task.
    int sink_count_ = 0;
    bool is_chains_ = false; // Whether each task waits for one parent at most, and for nothing else.
    Size work_ = 0;
};

} // namespace jaxsched
