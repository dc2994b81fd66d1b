// The memetic loop, around any local search. Islands run a generation side by side, each on its own copies,
// and `select` then joins them. Nothing but the members lasts from one generation to the next.
#pragma once

#include "../score.h"
#include "brood.h"
#include "group.h"

namespace jaxsched {

// Gives any plan its times and its score.
struct Judge {
    Model const& model;
    Decoder decoder;
    Scorer scorer;
    Span<int> scratch;

    Judge(Model const& whole, Arena& arena)
        : model(whole), decoder(whole, arena), scorer(whole, arena), scratch(arena.take<int>(whole.tasks)) {}

    void operator()(Plan& plan) {
        Model unshared = model;
        unshared.transfers = {};
        plan.direction = FORWARD;
        decoder.place(unshared, plan);
        put_in_order(model, plan, scratch);
        if (model.has_ports()) decoder.place(model, plan);
        Random random(0);
        scorer.draw(random);
        scorer(plan);
    }
};

// One island's part of one generation.
struct Generation {
    Word seed;
    double first_progress;
    double last_progress;
    double work;
    double target; // A value that cannot be beaten.
    Time room;
    int const volatile* signal;
};

struct Settings {
    Parameters parameters;
    int islands;
    int population;  // If it is 0, the local search chooses.
    double run_work; // What each island is expected to do over the whole run.
};

class Population {
  public:
    Population(Model const& whole, Settings const& settings)
        : model(whole), members(whole.tasks), best(model.tasks), settings_(settings), judge_(model) {}

    virtual ~Population() = default;

    // Judges a plan from elsewhere, and takes it in if it is good enough.
    void add(Individual& newcomer) {
        (*judge_)(newcomer.plan);
        if (spread < 0) return members.add(newcomer);
        if (!policy_.anneals) return members.admit(newcomer, policy_.size, 0);
        members.sort();
        if (newcomer.plan.score.beats(members[0].plan.score))
            members[members.size() - 1].plan.assign(newcomer.plan);
    }

    // Several threads may call this at once, each for another island. Returns the work done.
    virtual Size advance(int island, Generation const& generation) = 0;

    // Makes the islands' results the new members, and the generation's best plan the `best`.
    virtual void select(Word seed, double progress) = 0;

    // Counts the memory that a warp takes.
    virtual void measure(Arena& arena) const = 0;

    // Does on the host what a GPU would, so that tests and sanitizers reach that code.
    virtual void rehearse(Launch const& launch) const = 0;

    // The many children of a GPU need a larger elite.
    void widen(int warps) {
        constexpr int CHILDREN_A_PARENT = 24;
        constexpr int WIDEST = 128;
        if (policy_.anneals || settings_.population > 0) return;
        policy_.size = larger(policy_.size, smaller(warps / CHILDREN_A_PARENT, WIDEST));
    }

    int islands() const { return settings_.islands; }
    Settings const& settings() const { return settings_; }
    Policy const& policy() const { return policy_; }
    Time radius(Time first_spread, double progress) const {
        return policy_.radius * first_spread * (1 - progress);
    }

    Model const model;
    Group members;
    Owned<Plan> best;
    std::vector<std::unique_ptr<Brood>> broods; // The islands on GPUs.
    Time spread = -1;                           // That of the first generation, once there has been one.

  protected:
    Settings settings_;
    Policy policy_{};

  private:
    Owned<Judge> judge_;
};

template <class LocalSearch> class PopulationOf : public Population {
  public:
    PopulationOf(Model const& whole, Settings const& settings) : Population(whole, settings) {
        policy_ = LocalSearch::policy(model, settings.run_work);
        if (!policy_.anneals) policy_ = LocalSearch::policy(model, settings.run_work * settings.islands);
        int const sharing = policy_.anneals ? settings.islands : 1;
        if (settings.population > 0) policy_.size = (settings.population + sharing - 1) / sharing;
        for (int count = 0; count < settings.islands; ++count)
            islands_.push_back(std::make_unique<Island>(model));
    }

    Size advance(int number, Generation const& generation) override {
        Island& island = *islands_[number];
        Size const began = island.work();
        double const run_work =
            policy_.anneals ? settings_.run_work / policy_.size : settings_.run_work * islands();
        double const most_work = generation.work / (policy_.anneals ? policy_.size : 1);
        Context context{settings_.parameters,
                        Random(generation.seed),
                        {},
                        *island.best,
                        generation.first_progress,
                        run_work,
                        most_work,
                        generation.room,
                        generation.signal};
        island.best->score = {};
        island.best->makespan = INFINITE;
        spread < 0 ? begin(island, context) : take_share(number);

        auto const goes_on = [&] {
            double const done = double(island.work() - began) / generation.work;
            Score const& score = island.best->score;
            context.progress = generation.first_progress +
                               smaller(done, 1.0) * (generation.last_progress - generation.first_progress);
            return done < 0.999 && *generation.signal == 0 &&
                   !(score.excess == 0 && score.value <= generation.target);
        };
        do {
            if (policy_.anneals)
                for (int line = 0; line < island.own.size() && !context.must_stop(); ++line)
                    develop(island, island.own[line], context);
            else
                breed(island, context);
        } while (goes_on());
        return island.work() - began;
    }

    void select(Word seed, double progress) override {
        bool const is_first = spread < 0;
        if (is_first) spread = islands_[0]->spread;
        best->assign(*islands_[0]->best);
        if (is_first || policy_.anneals) members.keep_first(0);
        for (auto const& island : islands_) {
            best->keep_better(*island->best);
            for (int const at : upto(island->own.size())) {
                if (policy_.anneals)
                    members.add(island->own[at]);
                else if (is_first || island->own[at].is_new)
                    members.admit(island->own[at], policy_.size, radius(spread, progress));
            }
        }
        members.sort();
        for (auto const& brood : broods) brood->hand_over(members, *best);
        int const size = members.size();
        int const copies = smaller(int(policy_.turnover * size + Random(seed).share()), size / 2);
        for (int const at : upto(copies)) members[size - 1 - at].assign(members[at]);
    }

    void measure(Arena& arena) const override { Breeder<LocalSearch> const unused(model, arena); }

    void rehearse(Launch const& launch) const override {
        std::vector<char> near(launch.near_bytes);
        for (int const warp : upto(launch.warps)) {
            Arena arena(launch.memory + warp * launch.bytes, near.data(), launch.near_bytes);
            Breeder<LocalSearch>(launch.model, arena).run(launch, warp);
        }
    }

  private:
    // Random starts may take this share of the run.
    static constexpr double SHARE_FOR_STARTS = 0.08;

    struct Island {
        Owned<LocalSearch> search;
        Owned<Judge> judge;
        Owned<Individual> child;
        Owned<Plan> best;
        Group own;
        Time spread = 0;

        explicit Island(Model const& model)
            : search(model), judge(model), child(model.tasks), best(model.tasks), own(model.tasks) {}
        Size work() { return search->work() + judge->decoder.work(); }
    };

    // The first generation is the best of the plans that were added, and of some random starts.
    void begin(Island& island, Context& context) {
        Group& own = island.own;
        own.keep_first(0);
        for (int const at : upto(members.size())) own.add(members[at]);
        double const end = double(island.work()) + SHARE_FOR_STARTS * settings_.run_work;
        double const a_start = double(model.tasks) * (model.modes + 2);
        int const wanted = policy_.anneals ? policy_.starts * policy_.size : policy_.size / islands() + 2;
        for (int count = 0; count < wanted && double(island.work()) + a_start < end && !context.must_stop();
             ++count) {
            island.search->start(island.child->plan, context);
            own.add(*island.child);
            if (!policy_.anneals) continue;
            own.sort();
            own.keep_first(policy_.size);
        }
        own.sort();
        own.keep_first(policy_.size);
        island.best->keep_better(own[0].plan);
        island.spread = own.spread();
        for (int at = 0; policy_.anneals && own.size() < policy_.size; ++at) own.add(own[at]);
    }

    // Lines are dealt out, and each island gets the whole elite.
    void take_share(int number) {
        Island& island = *islands_[number];
        island.own.keep_first(0);
        for (int const at : upto(policy_.anneals ? policy_.size : members.size()))
            island.own.add(members[policy_.anneals ? (at * islands() + number) % members.size() : at]);
        island.own.sort();
        island.best->keep_better(island.own[0].plan);
        island.spread = spread;
    }

    void breed(Island& island, Context& context) {
        island.child->assign(island.own[context.random.below(island.own.size())]);
        develop(island, *island.child, context);
        island.own.admit(*island.child, policy_.size, radius(island.spread, context.progress));
    }

    // Mutates an individual, and improves it if it is in the sample.
    void develop(Island& island, Individual& individual, Context& context) {
        Parameters const& parameters = context.parameters;
        Random& random = context.random;
        bool const is_sampled = random.chance(parameters.sampling_rate);
        if (parameters.mutation_rate > 0 || !is_sampled) {
            for (int& mode : individual.plan.mode)
                mode = random.chance(parameters.mutation_rate) ? FREE : mode;
            (*island.judge)(individual.plan);
            context.best.keep_better(individual.plan);
        }
        context.mates = island.own.plans();
        if (is_sampled) island.search->improve(individual, context);
    }

    std::vector<std::unique_ptr<Island>> islands_;
};

} // namespace jaxsched
