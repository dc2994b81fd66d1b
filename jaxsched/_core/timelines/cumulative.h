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
        for (int const profile : upto(int(capacity_.size()))) {
            Span<Stretch> const stretches = stretches_of(profile);
            stretches[0] = {-INFINITE, capacity_[profile], NONE};
            stretches[1] = {INFINITE, capacity_[profile], NONE};
            size_[profile] = 1;
        }
    }

    // Puts the slot's start off until the draw is free for `time`, or until it is past `latest`.
    void delay(Slot& slot, Time time, Draw const& draw, Time latest) const {
        Span<Stretch> const stretches = stretches_of(draw.profile);
        int const size = size_[draw.profile];
        int at = larger(size - remembered_, 0);
        if (stretches[at].from >= slot.start)
            slot.start = stretches[at].from;
        else
            at = holding(stretches, size, slot.start);
        Time finish = slot.start + time;
        do {
            bool const fits = ((stretches[at++].free - draw.amount) & draw.guard) == draw.guard;
            if (fits) continue;
            slot.start = stretches[at].from;
            slot.cause = stretches[at].opener;
            finish = slot.start + time;
            if (slot.start >= latest) return;
        } while (stretches[at].from < finish);
    }

    void book(int task, Time start, Time finish, Draw const& draw) {
        Span<Stretch> const stretches = stretches_of(draw.profile);
        int& size = size_[draw.profile];
        int at = split(stretches, size, start);
        int const end = split(stretches, size, finish);
        for (; at < end; ++at) stretches[at].free -= draw.amount;
        stretches[end].opener = task;
        if (size + 3 > room_) {
            stretches.assign(stretches.slice(size - remembered_, remembered_ + 1));
            size = remembered_;
        }
    }

  private:
    // It lasts until the next one begins. After the last comes one that begins never.
    struct Stretch {
        Time from;
        Word free;
        int opener;
    };

    Span<Stretch> stretches_of(int profile) const { return stretches_.slice(Size(profile) * room_, room_); }

    // Most tasks start near the end of what is booked, so the search gallops back from there.
    static int holding(Span<Stretch> stretches, int size, Time moment) {
        constexpr int STRIDE = 8;
        int at = size - 1;
        while (at >= STRIDE && stretches[at - STRIDE + 1].from > moment) at -= STRIDE;
        while (at > 0 && stretches[at].from > moment) --at;
        return at;
    }

    // The stretch that begins at the moment, which is made if there is none.
    static int split(Span<Stretch> stretches, int& size, Time moment) {
        if (moment == INFINITE) return size;
        int const at = holding(stretches, size, moment);
        if (stretches[at].from >= moment) return at;
        for (int later = size++; later > at; --later) stretches[later + 1] = stretches[later];
        stretches[at + 1] = {moment, stretches[at].free, NONE};
        return at + 1;
    }

    Span<Word const> capacity_;
    int remembered_;  // A profile may miss an earlier gap, but is never overdrawn.
    int room_;
    Span<Stretch> stretches_;
    Span<int> size_;
};

} // namespace jaxsched
