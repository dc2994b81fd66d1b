// What the population and its local searches have in common.
//
// A local search is a class with a constructor from a model and an arena, and these members:
//   start(plan, context)           makes a random first plan;
//   improve(individual, context)   changes it, and leaves it placed forward, sorted by start and scored;
//   work()                         is the work done so far, in tasks placed;
//   policy(model, work)            says what population suits it, given the work of a whole run.
#pragma once

#include "../plan.h"
#include "../platform/random.h"

namespace jaxsched {

struct Individual {
    Plan plan;
    double penalty = 3;      // The weight of the excess, which the general walk adapts.
    double typical_loss = 0; // By how much a move makes the plan worse, as a geometric mean.
    bool is_new = false;     // Whether its group has admitted it, and not merely copied it.

    Individual(int tasks, Arena& arena) : plan(tasks, arena) {}

    void assign(Individual const& other) {
        plan.assign(other.plan);
        penalty = other.penalty;
        typical_loss = other.typical_loss;
    }
};

// Individuals either anneal, each in a line of its own, or are an elite whose members must lie apart.
struct Policy {
    bool anneals;
    int size;        // The lines on each island, or the members of the elite.
    double turnover; // The share of the lines that give way to copies of the best in a generation.
    double radius;   // The elite's least distance at first, as a share of the first generation's.
    int starts;      // Random starts for each individual, if there is time.
};

// The fields of a `Config` that have these names.
struct Parameters {
    double temperature;
    double final_temperature;
    double crossover_rate;
    double mutation_rate;
    double sampling_rate;
};

// All that one call of a local search is given beside its individual.
struct Context {
    Parameters parameters;
    Random random;
    Span<Plan const> mates;
    Plan& best;                 // The search leaves here any better plan that it meets.
    double progress;            // How far the run has come, from 0 to 1.
    double run_work;            // What one line, or the whole elite, gets over the run.
    double most_work;           // One call should not take much more.
    Time room;                  // No plan is shorter than HEFT's by more than this.
    int const volatile* signal; // Another thread sets it.
    Word deadline = 0;          // A GPU hears no signal, and looks at its own clock.

    static constexpr int PAUSE = 1;
    static constexpr int STOP = 2;

    bool must_stop() const { return ON_GPU ? gpu_nanoseconds() >= deadline : *signal >= STOP; }
    double heat() const { return geometric(parameters.temperature, parameters.final_temperature, progress); }
    Plan const& mate() { return mates[random.below(int(mates.size()))]; }
};

} // namespace jaxsched
