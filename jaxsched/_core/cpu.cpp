// The decoder and the searches as functions of the library. `population.py` is the other side.

#include <cstdint>

#include "reading.h"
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
    Arguments::require(kind != 2 || model.tasks <= Queues::MOST_TASKS, "tasks", "is too large for the tabu search");
    switch (kind) {
    case 0: return std::make_unique<PopulationOf<Walk>>(model, settings);
    case 1: return std::make_unique<PopulationOf<Windows>>(model, settings);
    case 2: return std::make_unique<PopulationOf<Tabu>>(model, settings);
    case 3: return std::make_unique<PopulationOf<Packing>>(model, settings);
    case 4: return std::make_unique<PopulationOf<Loads>>(model, settings);
    default: throw std::invalid_argument("kind is out of range");
    }
}

Population& population_in(Arguments const& in) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python keeps the address as a number.
    return *reinterpret_cast<Population*>(std::uintptr_t(in.number<Word>("handle")));
}

Brood& brood_in(Arguments const& in) {
    auto const& broods = population_in(in).broods;
    return *broods[in.indices("brood", 1, Size(broods.size()))[0]];
}

// What a warp takes, if it may have `near_room` bytes of shared memory.
Arena measured(Arguments const& in) {
    Arena arena(nullptr, nullptr, in.number<int>("near_room"));
    population_in(in).measure(arena);
    return arena;
}

// The bytes of a launch, in the words that Python keeps for it.
Word* launch_in(Arguments const& in) {
    Span<Word> const words = in.array<Word>("launch");
    Arguments::require(words.size() * sizeof(Word) >= sizeof(Launch), "launch", "is too short");
    return words.begin();
}

} // namespace

// Places one plan, in HEFT's order if `as_heft`, and with machines rented late if that saves money.
JAXSCHED_EXPORT void jaxsched_place(Arguments& in) {
    in.guard([&] {
        Model const model = ModelReader(in).read();
        Owned<Plan> plan(model.tasks);
        Owned<Judge> judge(model);
        read_plan(in, model, *plan);
        if (in.number<int>("as_heft")) Owned<Starts>(model)->rank_as_heft(*plan);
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
        Settings const settings{parameters, in.indices("islands", 1, 1 << 16, 1)[0], in.number<int>("population"),
                                in.number<double>("run_work")};
        Word& handle = in.number<Word>("handle");
        handle = std::uintptr_t(population_of(in.number<int>("kind"), ModelReader(in).read(), settings).release());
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
        Generation const generation{in.number<Word>("seed"), progress[0], progress[1], work,
                                    in.number<double>("target"), in.number<double>("room"), &in.number<int>("signal")};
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
            for (int const mode : member.plan.mode) Arguments::require(mode != FREE, "mode", "is out of range");
            member.plan.start.assign(in.array<Time>("start", count * tasks).slice(row * tasks, tasks));
            member.plan.finish.assign(in.array<Time>("finish", count * tasks).slice(row * tasks, tasks));
            member.plan.score = {score[0], score[1], score[2]};
            member.plan.makespan = score[2];
            member.penalty = in.array<double>("penalty", count)[row];
            member.typical_loss = in.array<double>("typical_loss", count)[row];
        }
        population.spread = in.number<double>("spread");
    });
}

// Writes a warp's bytes in global and in shared memory, the bytes of a row, and the rows that a warp writes.
JAXSCHED_EXPORT void jaxsched_measure(Arguments& in) {
    in.guard([&] {
        Population const& population = population_in(in);
        Arena const arena = measured(in);
        Size sizes[] = {arena.used(), arena.used_near(), Rows(population.model.tasks, nullptr).bytes_a_row(), population.policy().anneals ? 2 : 1};
        in.array<Word>("sizes", 4).assign(Span<Size>(sizes, 4));
    });
}

// Adds an island of so many `warps`, among those `on_card`. Writes its number, and the most `parents` it has.
JAXSCHED_EXPORT void jaxsched_add_brood(Arguments& in) {
    in.guard([&] {
        Population& population = population_in(in);
        population.widen(in.number<int>("on_card"));
        Policy const& policy = population.policy();
        in.number<int>("brood") = int(population.broods.size());
        in.number<int>("parents") = policy.anneals ? in.number<int>("warps") : policy.size;
        population.broods.push_back(std::make_unique<Brood>(population.model.tasks, policy, in.number<int>("lines_last") != 0));
    });
}

// Gives a brood its memory. The model's arrays lie in one block, of which the GPU has a copy.
JAXSCHED_EXPORT void jaxsched_attach(Arguments& in) {
    in.guard([&] {
        Population const& population = population_in(in);
        Arena const arena = measured(in);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): Python keeps addresses as numbers.
        auto const address = [&](char const* name) { return reinterpret_cast<char*>(std::uintptr_t(in.number<Word>(name))); };
        int const tasks = population.model.tasks;
        brood_in(in).rows = Rows(tasks, address("rows_on_host"));
        Launch& launch = brood_in(in).launch;
        launch.model = ModelReader(in, in.number<Word>("model_on_gpu") - in.number<Word>("model_on_host")).read();
        launch.parameters = population.settings().parameters;
        launch.parents = Rows(tasks, address("parents"));
        launch.children = Rows(tasks, address("children"));
        launch.memory = address("memory");
        launch.bytes = arena.used();
        launch.near_bytes = arena.used_near();
        launch.warps = in.indices("warps", 1, 1 << 24, 1)[0];
        launch.anneals = population.policy().anneals;
    });
}

JAXSCHED_EXPORT void jaxsched_take_share(Arguments& in) {
    in.guard([&] {
        Population const& population = population_in(in);
        if (population.spread < 0) return;
        brood_in(in).take_share(population.members, population.radius(population.spread, in.number<double>("progress")));
    });
}

// Writes a `launch`, and how many `parents` it has.
JAXSCHED_EXPORT void jaxsched_send(Arguments& in) {
    in.guard([&] {
        Population const& population = population_in(in);
        Launch& launch = brood_in(in).launch;
        brood_in(in).send();
        launch.seed = in.number<Word>("seed");
        launch.nanoseconds = Word(1e9 * in.number<double>("seconds"));
        launch.first_progress = in.array<double>("progress", 2)[0];
        launch.last_progress = in.array<double>("progress", 2)[1];
        launch.run_work = launch.anneals ? in.number<double>("run_work") : population.settings().run_work * population.islands();
        launch.work = in.number<double>("work");
        launch.room = in.number<double>("room");
        std::memcpy(launch_in(in), &launch, sizeof launch);
        in.number<int>("parents") = launch.parent_count;
    });
}

// Takes in the children of a launch, and writes the `work` that they took.
JAXSCHED_EXPORT void jaxsched_receive(Arguments& in) {
    in.guard([&] { in.number<double>("work") = double(brood_in(in).receive()); });
}

// Runs a launch whose addresses are all the host's.
JAXSCHED_EXPORT void jaxsched_rehearse(Arguments& in) {
    in.guard([&] {
        Launch launch;
        std::memcpy(static_cast<void*>(&launch), launch_in(in), sizeof launch);
        population_in(in).rehearse(launch);
    });
}
