// Resources that tasks share. Each is kept as a profile: what is free, as a step function of time.
#pragma once

#include "../plan.h"

namespace jaxsched {

// What a task takes from one profile.
struct Draw {
    int profile;
    Word amount;
    Word guard;
};

class CumulativeTimelines {
  public:
    CumulativeTimelines(Model const& model, Arena& arena)
        : capacity_(model.resources.capacity), remembered_(model.resources.stretches),
          room_(2 * remembered_ + 4), stretches_(arena.take<Stretch>(capacity_.size() * room_)),
          size_(arena.take<int>(capacity_.size())) {}

    void clear() {
        for (int const profile : dealt(int(capacity_.size()))) {
            Span<Stretch> const stretches = stretches_of(profile);
            stretches[0] = {-INFINITE, capacity_[profile], NONE};
            stretches[1] = {INFINITE, capacity_[profile], NONE};
            size_[profile] = 1;
        }
    }

    // Puts the slot's start off until the draw is free for `time`, or until it is past `latest`.
    template <class Team> void delay(Slot& slot, Time time, Draw const& draw, Time latest) const {
        Span<Stretch> const stretches = stretches_of(draw.profile);
        int const size = size_[draw.profile];
        int at = larger(size - remembered_, 0);
        if (stretches[at].from >= slot.start)
            slot.start = stretches[at].from;
        else
            at = holding<Team>(stretches, size, slot.start);
        int const ready = at;
        int first = at;
        // Each lane finds where the free run up to its own stretch begins. Whether a stretch fits cannot be
        // foreseen, so nothing branches on it.
        for (Votes done = 0; done == 0; at += Team::COUNT) {
            int const own = Team::from(at, size - 1);
            Votes const full =
                Team::so_far(Team::vote(((stretches[own].free - draw.amount) & draw.guard) != draw.guard));
            first += (smaller(at + Team::last(full), own) + 1 - first) & -int(full != 0);
            slot.start = larger(stretches[first].from, slot.start);
            done = Team::vote((stretches[own + 1].from >= slot.start + time) | (slot.start >= latest));
            int const lane = done != 0 ? Team::first(done) : Team::COUNT - 1;
            first = Team::of(lane, first);
            slot.start = Team::of(lane, slot.start);
        }
        slot.cause = first > ready ? stretches[first].opener : slot.cause;
    }

    void book(int task, Time start, Time finish, Draw const& draw) {
        Span<Stretch> const stretches = stretches_of(draw.profile);
        int& size = size_[draw.profile];
        int at = holding<Lanes>(stretches, size, start);
        if (stretches[at].from < start) split(stretches, size, at++, start);
        for (int covered = Lanes::COUNT; covered == Lanes::COUNT; at += covered) {
            int const own = Lanes::from(at, size - 1);
            bool const is_covered = stretches[own + 1].from < finish;
            if (is_covered) stretches[own].free -= draw.amount;
            Lanes::join();
            covered = Lanes::count(Lanes::vote(is_covered));
        }
        if (stretches[at + 1].from > finish) split(stretches, size, at, finish);
        stretches[at].free -= draw.amount;
        stretches[at + 1].opener = task;
        if (size + 3 > room_) {
            stretches.assign(stretches.slice(size - remembered_, remembered_ + 1));
            size = remembered_;
        }
    }

    // Gives back what was booked. The profile must have forgotten nothing.
    void cancel(Time start, Time finish, Draw const& draw) {
        book(NONE, start, finish, {draw.profile, Word(0) - draw.amount, draw.guard});
        Span<Stretch> const stretches = stretches_of(draw.profile);
        int& size = size_[draw.profile];
        int kept = larger(holding<Lanes>(stretches, size, start), 1);
        for (int const at : Range{kept, size})
            if (stretches[at].free != stretches[kept - 1].free) stretches[kept++] = stretches[at];
        stretches[kept] = stretches[size];
        size = kept;
    }

  private:
    // It lasts until the next one begins. After the last comes one that begins never.
    struct Stretch {
        Time from;
        Word free;
        int opener;
    };

    Span<Stretch> stretches_of(int profile) const { return stretches_.slice(Size(profile) * room_, room_); }

    // The stretch that holds the moment, by a binary search without branches.
    template <class Team> static int holding(Span<Stretch> stretches, int size, Time moment) {
        // Lanes look at the latest stretches first, where most tasks start.
        for (; Team::COUNT > 1 && size > 1; size -= Team::COUNT)
            if (Votes const begun = Team::vote(stretches[-Team::from(1 - size, 0)].from <= moment))
                return size - 1 - Team::first(begun);
        int at = 0;
        for (int half = size / 2; half > 0; size -= half, half = size / 2)
            at += half & -int(stretches[at + half].from <= moment);
        return at;
    }

    static void split(Span<Stretch> stretches, int& size, int at, Time moment) {
        for (int later = size++; later > at; later -= Lanes::COUNT) {
            int const own = -Lanes::from(-later, -at - 1);
            Stretch const moved = stretches[own];
            Lanes::join();
            stretches[own + 1] = moved;
        }
        Lanes::join();
        stretches[at + 1] = {moment, stretches[at].free, NONE};
    }

    Span<Word const> capacity_;
    int remembered_; // A profile may miss an earlier gap, but is never overdrawn.
    int room_;
    Span<Stretch> stretches_;
    Span<int> size_;
};

} // namespace jaxsched
