// The accelerator for flow shops, in which every machine takes the jobs in one order. It is iterated greedy
// (Ruiz and Stützle, 2007): some jobs are taken out, and each is put back where it is best.
//
// Times are whole ticks here, so that vectors can judge many places at once. The decoder judges the result.
#pragma once

#include "../platform/ticks.h"
#include "starts.h"
#include "tour.h"

namespace jaxsched {

class Jobs {
  public:
    Jobs(Model const& model, Arena& arena)
        : model_(model), line_(model.line), jobs_(int(line_.task.size()) / line_.stages),
          stages_(line_.stages), stride_(jobs_ + 2 * PLACES),
          has_setups_(!model.rules.machines.setups.empty()), decoder_(model, arena), scorer_(model, arena),
          scratch_(arena.take<int>(model.tasks)), current_(arena.take<int>(jobs_)),
          trial_(arena.take<int>(stride_)), best_(arena.take<int>(jobs_)), visits_(arena.take<int>(jobs_)),
          time_(arena.take<Tick>(Size(jobs_) * stages_)), release_(arena.take<Tick>(jobs_)),
          due_(arena.take<Tick>(jobs_)), tardy_(arena.take<float>(jobs_)), flowing_(arena.take<float>(jobs_)),
          setup_(arena.take<Tick>(has_setups_ ? Size(jobs_ + 1) * (jobs_ + 1) * stages_ : stages_)),
          tour_(line_.never_waits ? jobs_ + 1 : 0, arena), heads_(arena.take<Tick>(Size(stages_) * stride_)),
          tails_(arena.take<Tick>(heads_.size())), rows_(arena.take<Tick>(Size(stages_) * PLACES)),
          sum_(arena.take<double>(stride_)), value_(arena.take<Tick>(stride_)),
          starts_(arena.take<Time>(model.tasks)) {}

    static Policy policy(Model const& /*model*/, double /*work*/) { return {true, 1, 0.0, 0, 1}; }

    // The rule of Nawaz, Enscore and Ham (1983): the longest or the most urgent jobs are put in first.
    void start(Plan& plan, Context& context) {
        with_widest_vectors([&] {
            prepare();
            auto const key = [&](int job) {
                Tick work = 0;
                for (Tick const time : times_of(job)) work += time;
                return is_sum() ? double(due_[job]) + work : -work;
            };
            stable_sort(visits_, scratch_, [&](int one, int other) { return key(one) < key(other); });
            begin(0);
            for (int const job : visits_) insert(job, context.random, INFINITE);
        });
        write(trial_.slice(0, jobs_), plan, context);
    }

    void improve(Individual& individual, Context& context) {
        prepare();
        Plan& plan = individual.plan;
        for (int const job : upto(jobs_)) current_[job] = job;
        stable_sort(current_, scratch_, [&](int one, int other) {
            return plan.start[line_.task[Size(one) * stages_]] <
                   plan.start[line_.task[Size(other) * stages_]];
        });
        if (line_.never_waits) {
            tour_.anneal(current_, best_, Size(context.most_work), context);
            cells_ += Size(context.most_work) * CELLS_A_PLACEMENT;
            has_gained_ = true;
        } else {
            with_widest_vectors([&] { iterate(context); });
        }
        if (has_gained_) write(best_, plan, context);
        write(current_, plan, context);
    }

    Size work() const { return decoder_.work() + cells_ / CELLS_A_PLACEMENT; }

  private:
    using Tick = int;

    // So many places for a job are judged at once.
    static constexpr int PLACES = 8;
    static constexpr int CELLS_A_PLACEMENT = 24;

    bool is_sum() const { return model_.goal.is_sum(); }
    Span<Tick> times_of(int job) const { return time_.slice(Size(job) * stages_, stages_); }
    // The job `jobs_` stands for none.
    int job_at(int place) const { return 0 <= place && place < size_ ? trial_[place] : jobs_; }
    Tick* setups(int before, int job) const {
        return &setup_[has_setups_ ? (Size(before) * (jobs_ + 1) + job) * stages_ : 0];
    }

    // Turns the model's times into ticks, once.
    void prepare() {
        if (ticks_ > 0) return;
        Goal const& goal = model_.goal;
        ticks_ = exp2(floor(log2(0x1p30 / model_.horizon)));
        auto const in_ticks = [&](Time time) { return Tick(clamped(time * ticks_ + 0.5, -0x1p30, 0x1p30)); };
        setup_.fill(0);
        heads_.fill(0);
        tails_.fill(0);
        for (int const job : upto(jobs_)) {
            visits_[job] = job;
            int const first = line_.task[Size(job) * stages_];
            release_[job] = in_ticks(model_.graph[FORWARD].head(first, model_.choices(first)[0]));
            int const own = line_.job.empty() ? NONE : line_.job[job];
            due_[job] = own == NONE ? 0 : in_ticks(goal.job_due[own]);
            tardy_[job] = own == NONE ? 0 : float(goal.tardiness * goal.job_weight[own]);
            flowing_[job] = own == NONE ? 0 : float(goal.flow_time * goal.job_flow_weight[own]);
            for (int const stage : upto(stages_)) {
                int const task = line_.task[Size(job) * stages_ + stage];
                int const mode = model_.choices(task)[0];
                times_of(job)[stage] = in_ticks(model_.time(task, mode));
                for (int const before : upto(has_setups_ ? jobs_ + 1 : 0)) {
                    Machines const& machines = model_.rules.machines;
                    int const other = before == jobs_ ? NONE : line_.task[Size(before) * stages_ + stage];
                    setups(before, job)[stage] = in_ticks(
                        machines.setup(machines.held[Size(task) * model_.modes + mode][0], other, task));
                }
            }
        }
        for (int const before : upto(line_.never_waits ? jobs_ + 1 : 0))
            for (int const job : upto(jobs_ + 1)) tour_.gap(before, job) = least_gap(before, job);
        if (line_.never_waits) tour_.prepare();
    }

    // If no job waits between its stages: the least time from one's start to the next one's.
    Tick least_gap(int before, int job) const {
        Tick least = 0;
        for (Tick stage = 0, done = 0, reached = 0; stage < stages_; ++stage) {
            done += before == jobs_ ? 0 : times_of(before)[stage];
            least = larger(done + setups(before, job)[stage] - reached, least);
            reached += job == jobs_ ? 0 : times_of(job)[stage];
        }
        return least;
    }

    void iterate(Context& context) {
        Random& random = context.random;
        Size const end = work() + Size(context.most_work);
        double weight = 0;
        for (int const job : upto(jobs_)) weight += (tardy_[job] + flowing_[job]) / double(jobs_);
        double const heat = is_sum() ? 0.3 * weight : has_setups_ ? 0.15 : 0.08;
        double const temperature =
            model_.typical_time * ticks_ * heat * geometric(2.5, 0.4, context.progress);
        take(current_);
        double value = insert(remove(0), random, INFINITE);
        double least = value;
        current_.assign(trial_.slice(0, jobs_));
        best_.assign(current_);
        do {
            take(current_);
            double const found = descend(rebuild(random), context);
            if (found > value + random.threshold(temperature)) continue;
            current_.assign(trial_.slice(0, jobs_));
            value = found;
            if (found < least) best_.assign(current_);
            least = smaller(found, least);
        } while (work() < end && !context.must_stop());
        has_gained_ = least < value;
    }

    // Takes some jobs out, and puts them back one by one.
    double rebuild(Random& random) {
        int const count = smaller(2 + random.below(is_sum() ? 8 : 4), jobs_);
        for (int const at : upto(count)) scratch_[at] = remove(random.below(size_));
        double value = 0;
        for (int const at : upto(count)) {
            exchange(scratch_[at], scratch_[at + random.below(count - at)]);
            value = insert(scratch_[at], random, INFINITE);
        }
        return value;
    }

    // Each job in turn goes to its best place, until none has gained for a whole round.
    double descend(double value, Context& context) {
        for (int const at : upto(jobs_))
            exchange(visits_[at], visits_[at + context.random.below(jobs_ - at)]);
        for (int at = 0, idle = 0; idle < jobs_ && !context.must_stop(); at = (at + 1) % jobs_) {
            int place = 0;
            while (trial_[place] != visits_[at]) ++place;
            double const found = insert(remove(place), context.random, value, place);
            idle = found < value * (1 - 1e-6) ? 0 : idle + 1;
            value = found;
        }
        return value;
    }

    void begin(int size) { size_ = size, known_heads_ = known_tails_ = 0; }

    void take(Span<int> order) {
        trial_.assign(order);
        begin(jobs_);
    }

    int remove(int place) {
        int const job = trial_[place];
        for (int const at : Range{place, --size_}) trial_[at] = trial_[at + 1];
        known_heads_ = smaller(known_heads_, place);
        known_tails_ = smaller(known_tails_, size_ - place);
        return job;
    }

    // Puts the job where it is best, and returns the value. It is `known` for the place `old`, if there is
    // one.
    double insert(int job, Random& random, double known, int old = 0) {
        int place = old;
        if (is_sum()) {
            known = best_for_sum(job, known, place);
        } else {
            judge_by_paths(job);
            Tick least = value_[0];
            for (Tick const value : value_.slice(0, size_ + 1)) least = smaller(value, least);
            for (place = random.below(size_ + 1); value_[place] != least;)
                place = place == size_ ? 0 : place + 1;
            known = least;
        }
        for (int at = size_++; at > place; --at) trial_[at] = trial_[at - 1];
        trial_[place] = job;
        known_heads_ = smaller(known_heads_, place);
        known_tails_ = smaller(known_tails_, size_ - 1 - place);
        return known;
    }

    // Column `i` of the heads says when each stage is done with the first `i` jobs.
    void extend_heads() {
        cells_ += Size(size_ - known_heads_) * stages_;
        for (; known_heads_ < size_; ++known_heads_) {
            int const job = trial_[known_heads_];
            Tick const* const setup = setups(job_at(known_heads_ - 1), job);
            Tick const* const time = times_of(job).begin();
            Tick* head = &heads_[known_heads_];
            Tick done = release_[job];
            for (int stage = 0, stages = stages_, stride = stride_; stage < stages; ++stage, head += stride)
                head[1] = done = larger(done, head[0] + setup[stage]) + time[stage];
            sum_[known_heads_ + 1] = (known_heads_ > 0 ? sum_[known_heads_] : 0) + cost(job, done);
        }
    }

    // Column `jobs_ - i` of the tails is the time from the start of the last `i` jobs on each stage to the
    // end.
    void extend_tails() {
        cells_ += Size(size_ - known_tails_) * stages_;
        for (; known_tails_ < size_; ++known_tails_) {
            int const place = size_ - 1 - known_tails_;
            Tick const* const setup = setups(trial_[place], job_at(place + 1));
            Tick const* const time = times_of(trial_[place]).begin();
            Tick* const tail = &tails_[jobs_ - known_tails_];
            Tick rest = 0;
            for (Size stage = stages_ - 1, stride = stride_; stage >= 0; --stage)
                tail[stage * stride - 1] = rest =
                    larger(rest, tail[stage * stride] + setup[stage]) + time[stage];
        }
    }

    // The makespan for each place, from heads and tails (Taillard, 1990).
    void judge_by_paths(int job) {
        extend_heads();
        extend_tails();
        for (int first = 0; first <= size_; first += PLACES) {
            Tick done[PLACES] = {};
            Tick longest[PLACES] = {};
            Tick const* before[PLACES] = {};
            Tick const* after[PLACES] = {};
            for (int const at : upto(has_setups_ ? PLACES : 0)) {
                before[at] = setups(job_at(first + at - 1), job);
                after[at] = setups(job, job_at(first + at));
            }
            for (int const stage : upto(stages_)) {
                Tick const* const head = &heads_[Size(stage) * stride_ + first];
                Tick const* const tail = &tails_[Size(stage) * stride_ + jobs_ - size_ + first];
                Tick const time = times_of(job)[stage];
                if (has_setups_) {
                    for (int at = 0; at < PLACES; ++at) {
                        done[at] = larger(done[at], head[at] + before[at][stage]) + time;
                        longest[at] = larger(longest[at], done[at] + after[at][stage] + tail[at]);
                    }
                    continue;
                }
                Ticks const ready = Ticks::of(done).larger(Ticks::of(head)) + time;
                ready.store(done);
                Ticks::of(longest).larger(ready + Ticks::of(tail)).store(longest);
            }
            for (int const at : upto(PLACES)) value_[first + at] = longest[at];
        }
        cells_ += Size(size_) * stages_ / (has_setups_ ? 1 : 4);
    }

    float cost(int job, Tick finish) const {
        return tardy_[job] * float(larger(finish - due_[job], 0)) + flowing_[job] * float(finish);
    }

    // The least sum under the `known` one, with its `place`. Jobs after a place can only get later, which
    // ends most trials early.
    double best_for_sum(int job, double known, int& place) {
        extend_heads();
        sum_[0] = 0;
        for (int first = 0; first <= size_; first += PLACES) {
            // Each trial's sum, if the jobs that it has not yet timed stayed as they are.
            float sum[PLACES];
            Tick done[PLACES];
            Ticks ready = Ticks::all(release_[job]);
            for (int const stage : upto(stages_)) {
                ready =
                    ready.larger(Ticks::of(&heads_[Size(stage) * stride_ + first])) + times_of(job)[stage];
                ready.store(&rows_[Size(stage) * PLACES]);
            }
            ready.store(done);
            for (int at = 0; at < PLACES; ++at) sum[at] = first + at > size_ ? 1e38F : cost(job, done[at]);
            auto const room = float(known - sum_[size_]);
            bool is_open = true;
            for (int next = first; next < size_ && is_open; ++next) {
                int const other = trial_[next];
                Ticks const follows = Ticks::first(next - first + 1);
                ready = Ticks::all(release_[other]);
                Tick* row = rows_.begin();
                for (Tick const time : times_of(other)) {
                    ready = ready.larger(Ticks::of(row)) + time;
                    follows.choose(ready, Ticks::of(row)).store(row);
                    row += PLACES;
                }
                Tick const old = heads_[Size(stages_ - 1) * stride_ + next + 1];
                follows.choose(ready, Ticks::all(old)).store(done);
                int open = 0;
                for (int at = 0; at < PLACES; ++at) {
                    sum[at] +=
                        tardy_[other] * float(larger(done[at], due_[other]) - larger(old, due_[other])) +
                        flowing_[other] * float(done[at] - old);
                    open += sum[at] < room;
                }
                is_open = open > 0;
                cells_ += 2 * Size(stages_);
            }
            for (int const at : upto(is_open ? smaller(PLACES, size_ + 1 - first) : 0)) {
                place = sum_[size_] + sum[at] < known ? first + at : place;
                known = smaller(sum_[size_] + sum[at], known);
            }
        }
        return known;
    }

    // Places the jobs in this order.
    void write(Span<int> order, Plan& plan, Context& context) {
        plan.direction = FORWARD;
        plan.mode.fill(FREE);
        for (int const place : upto(jobs_))
            plan.order.slice(Size(place) * stages_, stages_)
                .assign(line_.task.slice(Size(order[place]) * stages_, stages_));
        // Where jobs never wait, their starts are known, and the decoder need not search for them.
        struct Begun : Preference {
            Span<Time> start;
            Time release(int task, int /*mode*/) const { return start[task]; }
        };
        starts_.fill(0);
        Tick begins = release_[0];
        for (int const place : upto(line_.never_waits ? jobs_ : 0)) {
            begins += tour_.gap(place > 0 ? order[place - 1] : jobs_, order[place]);
            starts_[plan.order[Size(place) * stages_]] = begins / ticks_;
        }
        decoder_.place(model_, plan, Begun{{}, starts_});
        put_in_order(model_, plan, scratch_);
        scorer_(plan);
        context.best.keep_better(plan);
    }

    Model const& model_;
    Line const& line_;
    int jobs_;
    int stages_;
    int stride_;
    bool has_setups_;
    Decoder decoder_;
    Scorer scorer_;
    Span<int> scratch_;

    // Orders of jobs. The trial has `size_` of them.
    Span<int> current_;
    Span<int> trial_;
    Span<int> best_;
    Span<int> visits_;
    int size_ = 0;
    bool has_gained_ = false; // Whether the best order may be better than the current one.

    double ticks_ = 0; // In a unit of time.
    Span<Tick> time_;
    Span<Tick> release_;
    Span<Tick> due_;
    Span<float> tardy_; // The weight of each job's tardiness, and below that of its finish.
    Span<float> flowing_;
    Span<Tick> setup_;
    Tour tour_;

    Span<Tick> heads_;
    Span<Tick> tails_;
    int known_heads_ = 0; // For how many of the trial's first jobs they hold, and below for its last ones.
    int known_tails_ = 0;
    Span<Tick> rows_;
    Span<double> sum_; // The cost of the first jobs.
    Span<Tick> value_; // The makespan for each place.
    Span<Time> starts_;
    Size cells_ = 0;
};

} // namespace jaxsched
