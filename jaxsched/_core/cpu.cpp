// The decoder and the searches as functions of the library. `population.py` is the other side.

#include <cstdint>

#include "handle.h"
#include "reading.h"
#include "search/jobs.h"
#include "search/loads.h"
#include "search/packing.h"
#include "search/population.h"
#include "search/tabu.h"
#include "search/walk.h"
#include "search/windows.h"

using namespace jaxsched;

namespace {

// In the order of `LOCAL_SEARCHES` in `population.py`.
std::unique_ptr<Population> population_of(int kind, Model const& model, Settings const& settings) {
    Arguments::require(kind != 2 || model.tasks <= Queues::MOST_TASKS, "tasks",
                       "is too large for the tabu search");
    Arguments::require(kind != 5 || !model.line.task.empty(), "line_task", "is empty");
    Arguments::require(kind == 0 || kind == 5 || !model.has_rules(), "kind", "knows no rules");
    switch (kind) {
    case 0: return std::make_unique<PopulationOf<Walk>>(model, settings);
    case 1: return std::make_unique<PopulationOf<Windows>>(model, settings);
    case 2: return std::make_unique<PopulationOf<Tabu>>(model, settings);
    case 3: return std::make_unique<PopulationOf<Packing>>(model, settings);
    case 4: return std::make_unique<PopulationOf<Loads>>(model, settings);
    case 5: return std::make_unique<PopulationOf<Jobs>>(model, settings);
    default: throw std::invalid_argument("kind is out of range");
    }
}

} // namespace

// Places one plan, in HEFT's order if `as_heft`, and with machines rented late if that saves money.
JAXSCHED_EXPORT void jaxsched_place(Arguments& in) {
    in.guard([&] {
        Model const model = ModelReader(in).read();
        Owned<Plan> plan(model.tasks);
        Owned<Judge> judge(model);
        read_plan(in, model, *plan);
        if (in.number<int>("as_heft")) {
            Owned<Starts>(model)->rank_as_heft(*plan);
            if (model.rules.patience > 0) judge->decoder.groups().gather(model.rules, *plan);
        }
        (*judge)(*plan);
        judge->scorer.put_off(*plan);
        write_plan(in, *plan);
    });
}

JAXSCHED_EXPORT void jaxsched_create(Arguments& in) {
    in.guard([&] {
        Parameters const parameters{in.number<double>("temperature"), in.number<double>("final_temperature"),
                                    in.number<double>("crossover_rate"), in.number<double>("mutation_rate"),
                                    in.number<double>("sampling_rate")};
        Settings const settings{parameters, in.indices("islands", 1, 1 << 16, 1)[0],
                                in.number<int>("population"), in.number<double>("run_work")};
        Word& handle = in.number<Word>("handle");
        handle =
            std::uintptr_t(population_of(in.number<int>("kind"), ModelReader(in).read(), settings).release());
    });
}

JAXSCHED_EXPORT void jaxsched_destroy(Arguments& in) {
    in.guard([&] { delete &population_in(in); });
}

// Offers the population a plan, and writes it back as it is placed and scored there.
JAXSCHED_EXPORT void jaxsched_add(Arguments& in) {
    in.guard([&] {
        Population& population = population_in(in);
        Owned<Individual> newcomer(population.model.tasks);
        read_plan(in, population.model, newcomer->plan);
        population.add(*newcomer);
        write_plan(in, newcomer->plan);
    });
}

// Runs one island for one generation. `work` is the amount wanted, and afterwards the amount done.
JAXSCHED_EXPORT void jaxsched_advance(Arguments& in) {
    in.guard([&] {
        Population& population = population_in(in);
        Span<double> const progress = in.array<double>("progress", 2);
        double& work = in.number<double>("work");
        Arguments::require(population.members.size() > 0, "the population", "is empty");
        Generation const generation{in.number<Word>("seed"),
                                    progress[0],
                                    progress[1],
                                    work,
                                    in.number<double>("target"),
                                    in.number<double>("room"),
                                    &in.number<int>("signal")};
        work = double(population.advance(in.indices("island", 1, population.islands())[0], generation));
    });
}

// Ends a generation, and writes its best plan.
JAXSCHED_EXPORT void jaxsched_select(Arguments& in) {
    in.guard([&] {
        Population& population = population_in(in);
        population.select(in.number<Word>("seed"), in.number<double>("progress"));
        write_plan(in, *population.best);
    });
}

JAXSCHED_EXPORT void jaxsched_count(Arguments& in) {
    in.guard([&] { in.number<int>("count") = population_in(in).members.size(); });
}

// Writes the first `count` members, a row each, and all else that lasts between generations.
JAXSCHED_EXPORT void jaxsched_save(Arguments& in) {
    in.guard([&] {
        Population& population = population_in(in);
        int const count = in.indices("count", 1, population.members.size() + 1)[0];
        for (int const row : upto(count)) {
            Individual const& member = population.members[row];
            write_plan(in, member.plan, row, count);
            in.array<double>("penalty", count)[row] = member.penalty;
            in.array<double>("typical_loss", count)[row] = member.typical_loss;
        }
        in.number<double>("spread") = population.spread;
    });
}

// Replaces the members by those that `jaxsched_save` wrote.
JAXSCHED_EXPORT void jaxsched_restore(Arguments& in) {
    in.guard([&] {
        Population& population = population_in(in);
        Size const tasks = population.model.tasks;
        Size const count = in.array<double>("penalty").size();
        population.members.keep_first(0);
        for (Size row = 0; row < count; ++row) {
            Individual& member = population.members.grow();
            Span<double> const score = in.array<double>("score", 3 * count).slice(3 * row, 3);
            read_plan(in, population.model, member.plan, row, count);
            for (int const mode : member.plan.mode)
                Arguments::require(mode != FREE, "mode", "is out of range");
            member.plan.start.assign(in.array<Time>("start", count * tasks).slice(row * tasks, tasks));
            member.plan.finish.assign(in.array<Time>("finish", count * tasks).slice(row * tasks, tasks));
            member.plan.score = {score[0], score[1], score[2]};
            member.plan.makespan = score[2];
            member.plan.breach = {in.array<Time>("breach", count)[row], 0, NONE};
            member.penalty = in.array<double>("penalty", count)[row];
            member.typical_loss = in.array<double>("typical_loss", count)[row];
        }
        population.spread = in.number<double>("spread");
    });
}
