// What a warp of a GPU does in one launch: it takes a parent, improves it, and leaves it as its child.
#pragma once

#include "context.h"

namespace jaxsched {

// Individuals in a block of memory. It holds no pointer, so a copy of it serves on another device.
class Rows {
  public:
    // What an individual has beside its arrays.
    struct Head {
        Score score;
        Breach breach;
        double penalty;
        double typical_loss;
        Size work; // What the warp that wrote the row has done.
    };

    Rows() = default;
    Rows(int tasks, char* block) : tasks_(tasks), block_(block) {
        Arena counting;
        counting.take<Head>(1);
        Plan const unused(tasks, counting);
        bytes_ = counting.used();
    }

    Size bytes_a_row() const { return bytes_; }
    Head& head(int row) const { return *reinterpret_cast<Head*>(block_ + row * bytes_); }

    // A view of the row's arrays.
    Individual operator[](int row) const {
        Arena arena(block_ + row * bytes_);
        Head const& head = arena.take<Head>(1)[0];
        Individual individual(tasks_, arena);
        individual.plan.score = head.score;
        individual.plan.makespan = head.score.makespan;
        individual.plan.breach = head.breach;
        individual.penalty = head.penalty;
        individual.typical_loss = head.typical_loss;
        return individual;
    }

    void write(int row, Individual const& individual) const {
        (*this)[row].assign(individual);
        head(row) = {individual.plan.score, individual.plan.breach, individual.penalty,
                     individual.typical_loss, 0};
    }

  private:
    int tasks_ = 0;
    char* block_ = nullptr;
    Size bytes_ = 0;
};

// The kernel's argument. Its pointers are the GPU's.
struct Launch {
    Model model;
    Parameters parameters = {};
    Rows parents;
    Rows children; // A row for each warp. If they anneal, a second holds the best plan that each has met.
    char* memory = nullptr; // It has `bytes` for each warp, and each has `near_bytes` in shared memory too.
    Size bytes = 0;
    Size near_bytes = 0;
    int warps = 0;
    bool anneals = false;

    int parent_count = 0;
    Score record = {}; // Only a plan that beats this is worth keeping as a best one.
    Word seed = 0;
    Word nanoseconds = 0;
    double first_progress = 0;
    double last_progress = 0;
    double run_work = 0;
    double work = 0; // Each warp's, which it does unless its time is up before.
    Time room = 0;
};

// A local search with all that a warp needs beside it.
template <class LocalSearch> class Breeder {
  public:
    Breeder(Model const& model, Arena& arena)
        : search_(model, arena), child_(model.tasks, arena), best_(model.tasks, arena),
          mates_(arena.take<Plan>(MATES)) {}

    void run(Launch const& launch, int warp) {
        int const never = 0;
        Context context{launch.parameters,
                        Random(Random(launch.seed + warp).bits()),
                        mates_,
                        best_.plan,
                        launch.first_progress,
                        launch.run_work,
                        launch.work,
                        launch.room,
                        &never,
                        gpu_nanoseconds() + launch.nanoseconds};
        best_.plan.score = launch.record;
        best_.plan.makespan = launch.record.makespan;
        child_.assign(launch.parents[launch.anneals ? warp : context.random.below(launch.parent_count)]);
        double done = 0;
        do {
            for (Plan& mate : mates_) mate = launch.parents[context.random.below(launch.parent_count)].plan;
            context.progress = launch.first_progress + done * (launch.last_progress - launch.first_progress);
            search_.improve(child_, context);
            done = double(search_.work()) / launch.work;
        } while (launch.anneals && done < 1 && !context.must_stop());
        launch.children.write(warp, child_);
        launch.children.head(warp).work = search_.work();
        if (!launch.anneals) return;
        launch.children.head(launch.warps + warp).score = {};
        if (best_.plan.score.beats(launch.record)) launch.children.write(launch.warps + warp, best_);
    }

  private:
    // Each call of the search chooses among so many of the parents.
    static constexpr int MATES = 8;

    LocalSearch search_;
    Individual child_;
    Individual best_;
    Span<Plan> mates_;
};

} // namespace jaxsched
