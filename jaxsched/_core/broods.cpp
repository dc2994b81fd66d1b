// A population's islands on GPUs, as functions of the library. `brood.py` is the other side.

#include "handle.h"
#include "reading.h"

using namespace jaxsched;

namespace {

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

// Writes a warp's bytes in global and in shared memory, the bytes of a row, and the rows that a warp writes.
JAXSCHED_EXPORT void jaxsched_measure(Arguments& in) {
    in.guard([&] {
        Population const& population = population_in(in);
        Arena const arena = measured(in);
        Size sizes[] = {arena.used(), arena.used_near(), Rows(population.model.tasks, nullptr).bytes_a_row(),
                        population.policy().anneals ? 2 : 1};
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
        population.broods.push_back(
            std::make_unique<Brood>(population.model.tasks, policy, in.number<int>("lines_last") != 0));
    });
}

// Gives a brood its memory. The model's arrays lie in one block, of which the GPU has a copy.
JAXSCHED_EXPORT void jaxsched_attach(Arguments& in) {
    in.guard([&] {
        Population const& population = population_in(in);
        Arena const arena = measured(in);
        auto const address = [&](char const* name) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): Python keeps addresses as numbers.
            return reinterpret_cast<char*>(std::uintptr_t(in.number<Word>(name)));
        };
        int const tasks = population.model.tasks;
        brood_in(in).rows = Rows(tasks, address("rows_on_host"));
        Launch& launch = brood_in(in).launch;
        launch.model =
            ModelReader(in, in.number<Word>("model_on_gpu") - in.number<Word>("model_on_host")).read();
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
        brood_in(in).take_share(population.members,
                                population.radius(population.spread, in.number<double>("progress")));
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
        launch.run_work = launch.anneals ? in.number<double>("run_work")
                                         : population.settings().run_work * population.islands();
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
