// Cumulative resources where times and amounts are small whole numbers, as in most projects. What is free is
// kept in a byte for each resource and unit of time, so that one subtraction tests eight units.
// On a GPU each lane tests a unit, so there the bytes of a unit lie together.
#pragma once

#include "cumulative.h"

namespace jaxsched {

class GridTimelines {
  public:
    // A draw is this many amounts, each in a byte with its guard. No task is longer than the other number.
    static constexpr int AMOUNTS = 4;
    static constexpr int LONGEST = 32;

    GridTimelines(Model const& model, Arena& arena)
        : capacity_(model.resources.capacity), length_(model.resources.grid_length / UNITS + 2 * AT_ONCE),
          free_(arena.take_near<Block>(model.resources.grid_length > 0 ? capacity_.size() * length_ : 0)),
          opener_(arena.take<int>(free_.size() * UNITS)), used_(length_) {}

    void clear() {
        for (int const profile : upto(int(capacity_.size())))
            free_.slice(Size(profile) * length_, used_).fill(repeated(capacity_[profile] | GUARDS));
        used_ = 0;
    }

    template <class Team> void delay(Slot& slot, Time time, Draw const& draw) const {
        Block const amount = repeated(draw.amount);
        int const ready = int(slot.start);
        int const units = int(time);
        int block = ready / UNITS;
        Word starts = fitting_starts<Team>(draw.profile, block, amount, units) & (~Word(0) << ready % UNITS);
        while (starts == 0) {
            block += AT_ONCE - (units + UNITS - 2) / UNITS;
            starts = fitting_starts<Team>(draw.profile, block, amount, units);
        }
        int const start = block * UNITS + lowest_bit(starts);
        int const opener = opener_[Size(draw.profile) * length_ * UNITS + start];
        slot.cause = start > ready ? opener : slot.cause;
        slot.start = start;
    }

    void book(int task, Time start, Time finish, Draw const& draw) {
        Block const amount = repeated(draw.amount);
        int const end = int(finish);
        take(draw.profile, {int(start), end}, amount);
        opener_[Size(draw.profile) * length_ * UNITS + end] = task;
        used_ = larger(end / UNITS + 1, used_);
    }

  private:
    static constexpr int UNITS = 8;   // Of time, in a block.
    static constexpr int AT_ONCE = 8; // The blocks whose units are the bits of one word.
    static constexpr Word ONES = 0x0101010101010101ULL;
    static constexpr Word GUARDS = ONES << 7;

    struct Block {
        Word bytes[AMOUNTS];
    };

    static Block repeated(Word amounts) {
        Block block;
        for (int const at : upto(AMOUNTS))
            block.bytes[at] = ON_GPU ? (amounts << 32 | unsigned(amounts)) : (amounts >> 8 * at & 255) * ONES;
        return block;
    }

    // Each of the low eight bits becomes a byte that has all bits of an amount, or none.
    static Word as_bytes(Word bits) {
        Word const guards = (((bits & 255) * ONES & 0x8040201008040201ULL) + (GUARDS - ONES)) & GUARDS;
        return guards - (guards >> 7);
    }

    unsigned* units_of(int profile) const {
        return reinterpret_cast<unsigned*>(&free_[Size(profile) * length_]);
    }

    void take(int profile, Range span, Block const& amount) {
        if constexpr (ON_GPU) {
            for (int const unit : dealt(span.first, span.last))
                units_of(profile)[unit] -= unsigned(amount.bytes[0]);
            return;
        }
        Word units = ((Word(1) << span.size()) - 1) << span.first % UNITS;
        // Two blocks at a time keep the count of steps the same for most tasks, so that it can be foreseen.
        for (int block = span.first / UNITS; units != 0; units >>= 2 * UNITS, block += 2)
            for (int const next : upto(2)) {
                Block& free = free_[Size(profile) * length_ + block + next];
                Word const mask = as_bytes(units >> next * UNITS);
                for (int const at : upto(AMOUNTS)) free.bytes[at] -= amount.bytes[at] & mask;
            }
    }

    // Bit `i` says whether the amount is free for so many units, from unit `i` of this block on.
    template <class Team> Word fitting_starts(int profile, int block, Block const& amount, int units) const {
        Word fits = 0;
        for (int unit = 0; ON_GPU && unit < AT_ONCE * UNITS; unit += Team::COUNT) {
            unsigned const left =
                units_of(profile)[block * UNITS + unit + Team::own()] - unsigned(amount.bytes[0]);
            fits |= Word(Team::vote((left & unsigned(GUARDS)) == unsigned(GUARDS))) << unit;
        }
        for (int const next : upto(ON_GPU ? 0 : AT_ONCE)) {
            Block const& free = free_[Size(profile) * length_ + block + next];
            Word guards = GUARDS;
            for (int const at : upto(AMOUNTS)) guards &= free.bytes[at] - amount.bytes[at];
            // The product gathers the eight guard bits in its top byte.
            fits |= (guards * 0x0002040810204081ULL >> 56) << next * UNITS;
        }
        for (int run = 1; run < LONGEST; run *= 2) fits &= fits >> clamped(units - run, 0, run);
        return fits;
    }

    Span<Word const> capacity_;
    int length_; // In blocks.
    Span<Block> free_;
    Span<int> opener_; // Where more falls free, a task that ends there.
    int used_;
};

} // namespace jaxsched
