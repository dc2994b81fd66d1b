// Resources that serve one task at a time, one for each mode. Each is kept as its idle gaps.
#pragma once

#include "../plan.h"

namespace jaxsched {

class UnaryTimelines {
  public:
    UnaryTimelines(Model const& model, Arena& arena)
        : remembered_(smaller(model.resources.gaps, model.tasks) + 1), room_(2 * remembered_),
          last_(arena.take<int>(model.has_rules() ? 0 : model.modes)),
          gaps_(arena.take<Gap>(last_.size() * room_)) {}

    void clear() {
        for (int const mode : dealt(int(last_.size()))) {
            last_[mode] = 0;
            gaps_of(mode)[0] = {-INFINITE, INFINITE, NONE};
        }
    }

    // Puts the slot's start off to the first gap that holds `time`.
    void delay(Slot& slot, Time time) const {
        Span<Gap> const gaps = gaps_of(slot.mode);
        int best = last_[slot.mode];
        if (gaps[best].opens <= slot.start) return;
        int const oldest = larger(best + 1 - remembered_, 0);
        for (int at = best - 1; at >= oldest && gaps[at].closes >= slot.start + time; --at)
            best = gaps[at].opens + time <= gaps[at].closes ? at : best;
        if (gaps[best].opens <= slot.start) return;
        slot.start = gaps[best].opens;
        slot.cause = gaps[best].opener;
    }

    void book(int task, Slot const& slot) {
        Span<Gap> const gaps = gaps_of(slot.mode);
        int& last = last_[slot.mode];
        int at = last;
        while (at > 0 && gaps[at].opens > slot.start) --at;
        if (gaps[at].opens < slot.start) {
            for (int later = ++last; later > at; --later) gaps[later] = gaps[later - 1];
            gaps[at++].closes = slot.start;
        }
        gaps[at].opens = slot.finish;
        gaps[at].opener = task;
        if (last + 1 == room_) {
            gaps.assign(gaps.slice(remembered_, remembered_));
            last = remembered_ - 1;
        }
    }

  private:
    struct Gap {
        Time opens;
        Time closes;
        int opener;
    };

    Span<Gap> gaps_of(int mode) const { return gaps_.slice(Size(mode) * room_, room_); }

    int remembered_; // Without a limit, a pass over a very wide graph would take quadratic time.
    int room_;
    Span<int> last_; // The gap that never closes.
    Span<Gap> gaps_;
};

} // namespace jaxsched
