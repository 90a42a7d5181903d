/* A vote, as in node/vote.cpp, with sequentially consistent atomics. A loop round a
 * compare-and-swap is one step here: the access that ends it. */
#include "protect.pml"

bool withdrawal_by_cas, tally_before_result, cast_spares_later_tally, withdrawal_spares_other_tally;
bool withdrawal_spares_full_tally, digest_check;

#define PROTECT_VOTES \
    PROTECT(withdrawal_by_cas); PROTECT(tally_before_result); PROTECT(cast_spares_later_tally); \
    PROTECT(withdrawal_spares_other_tally); PROTECT(withdrawal_spares_full_tally); \
    PROTECT(digest_check)

#define OPEN 1
#define COUNTED 2
#define WON 3
#define LOST 4

typedef Tally {
    byte number;
    byte count;
    bit digest;
    bit needs_setup;
    bit is_closed
}
Tally tallies[CONTEXTS];
byte results[CONTEXTS];
byte tickets;

typedef Vote {
    byte context;
    byte number; /* 0 if it came too late, or was on another question */
    byte earlier_result
}
#define TALLY(vote) tallies[vote.context]
#define RESULT(vote) results[vote.context]
#define TICKET(result) ((result) / 2)
#define NEEDS_SETUP(result) ((result) % 2)

#define JOINS(vote) (TALLY(vote).number == vote.number && TALLY(vote).count % RANKS != 0)
#define STATE_OF_TALLY(vote) \
    (vote.number == 0 || TALLY(vote).number != vote.number || TALLY(vote).is_closed -> LOST : \
     (TALLY(vote).count == RANKS -> COUNTED : OPEN))
#define HAS_RESULT(vote) (vote.number != 0 && RESULT(vote) != vote.earlier_result)
/* For a loop that polls, which blocks while this stays the same. */
#define STATE(vote) (HAS_RESULT(vote) -> WON : STATE_OF_TALLY(vote))

inline copy_tally(to, from) {
    to.number = from.number; to.count = from.count; to.digest = from.digest;
    to.needs_setup = from.needs_setup; to.is_closed = from.is_closed
}

inline clear_tally(tally) {
    tally.number = 0; tally.count = 0; tally.digest = 0; tally.needs_setup = 0; tally.is_closed = 0
}

/* These use the process's `state`, `result` and `seen`. */

/* The result cannot change before this rank is counted, so its load is part of that step. */
inline cast(vote, new_number, own_digest, own_setup) {
    d_step {
        vote.earlier_result = RESULT(vote);
        vote.number = new_number;
        if
        :: cast_spares_later_tally && TALLY(vote).number > vote.number ||
           JOINS(vote) && (TALLY(vote).is_closed || digest_check && TALLY(vote).digest != own_digest) ->
            vote.number = 0
        :: else ->
            if
            :: JOINS(vote)
            :: else ->
                clear_tally(TALLY(vote)); TALLY(vote).number = vote.number; TALLY(vote).digest = own_digest
            fi;
            TALLY(vote).count++;
            TALLY(vote).needs_setup = TALLY(vote).needs_setup | own_setup;
            result = TALLY(vote).needs_setup;
            state = STATE_OF_TALLY(vote)
        fi
    }
    if
    :: d_step { state == COUNTED -> tickets++; result = 2 * tickets + result }
        d_step { RESULT(vote) = result; state = 0; result = 0 }
    :: d_step { state != COUNTED -> state = 0; result = 0 }
    fi
}

inline load_result(vote) { result = (HAS_RESULT(vote) -> RESULT(vote) : 0) }

/* Leaves `result` 0 unless the vote is won. */
inline outcome(vote) {
    if
    :: d_step { tally_before_result -> state = STATE_OF_TALLY(vote) }
        d_step { load_result(vote); state = (result != 0 -> WON : state) }
    :: d_step { !tally_before_result -> load_result(vote) }
        state = (result != 0 -> WON : STATE_OF_TALLY(vote))
    fi
}

#define MAY_CLOSE(vote) \
    (vote.number != 0 && (TALLY(vote).number == vote.number || !withdrawal_spares_other_tally) && \
     (TALLY(vote).count != RANKS || !withdrawal_spares_full_tally))

inline withdraw(vote) {
    if
    :: d_step { withdrawal_by_cas && MAY_CLOSE(vote) -> TALLY(vote).is_closed = 1 }
    :: d_step { !withdrawal_by_cas && MAY_CLOSE(vote) -> copy_tally(seen, TALLY(vote)) }
        d_step { copy_tally(TALLY(vote), seen); TALLY(vote).is_closed = 1; clear_tally(seen) }
    :: !MAY_CLOSE(vote)
    fi
}
