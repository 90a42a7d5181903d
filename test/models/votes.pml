/* The votes of one context, as device_engine/device_executor.cpp conducts them. In each call a rank
 * stays on the host, abstains after it has shown its intent, or votes. Nothing else holds it back,
 * so it may run ahead. */
#define RANKS 3
#define CONTEXTS 1
#define CALLS 2
#include "ballot_box.pml"

bool looking_at_peers, abstaining, intent_before_entry;

hidden byte outcome_is_right;

/* The call logs. */
byte latest[RANKS], votes_on[RANKS];
#define ABSTAINS(peer) (latest[peer] >= call && votes_on[peer] != call)
/* intent_of() loads these in turn. As `latest` only grows, that finds no more than one step does. */
#define IS_HOPELESS (looking_at_peers && (ABSTAINS(0) || ABSTAINS(1) || ABSTAINS(2)))

/* A call has a second vote after a set-up, which rank 0 may ask for in the first call. */
#define NUMBER (2 * call + is_set_up)
#define VERDICT (state == WON -> result : 1)
byte verdicts[2 * CALLS + 2];   /* of the first rank that came to one */
bool may_be_lost[CALLS + 1];    /* some rank has given a reason */
byte digests[CALLS + 1];        /* a bit for each that was voted for */

inline judge() {
    outcome_is_right = (verdicts[NUMBER] == 0 || verdicts[NUMBER] == VERDICT) &&
        (state == WON -> digests[call] != 3 && NEEDS_SETUP(result) >= needs_setup
                       : digests[call] == 3 || may_be_lost[call]);
    assert(outcome_is_right);
    verdicts[NUMBER] = VERDICT
}

inline take_part() {
    cast(vote, NUMBER, digest, needs_setup);
    do
    :: outcome(vote);
        if
        :: d_step { state >= WON -> judge() } break
        :: d_step { state < WON && IS_HOPELESS -> state = 0 } withdraw(vote)
        :: d_step { state < WON && is_impatient -> state = 0; may_be_lost[call] = true } withdraw(vote)
        :: d_step { state < WON && STATE(vote) != state -> state = 0 }
        fi;
        STATE(vote) >= WON /* so polling that would never end is an invalid end state */
    od
}

inline enter(intends) {
    if
    :: intends && intent_before_entry -> votes_on[rank] = call; latest[rank] = call
    :: intends && !intent_before_entry -> latest[rank] = call; votes_on[rank] = call
    :: !intends -> latest[rank] = call
    fi
}

proctype Rank(byte rank) {
    Vote vote;
    Tally seen;
    byte call = 1, state, result;
    bool digest, needs_setup, is_set_up, is_impatient;
    do
    :: call > CALLS -> break
    :: atomic { call <= CALLS -> may_be_lost[call] = true; enter(false); call++ }
    :: call <= CALLS ->
        enter(true);
        if
        :: may_be_lost[call] = true
        :: atomic {
                /* The ranks are alike, so one of each kind will do. */
                if
                :: skip
                :: rank == 0 && call == 1 -> needs_setup = true
                :: rank == 1 -> digest = 1
                fi;
                if
                :: skip
                :: is_impatient = true
                fi;
                digests[call] = digests[call] | 1 << digest
            }
            do
            :: take_part();
                if
                :: atomic {
                        NEEDS_SETUP(result);
                        is_set_up = true; needs_setup = false; state = 0; result = 0
                    }
                :: !NEEDS_SETUP(result) -> break
                fi
            od
        fi;
        atomic {
            votes_on[rank] = (abstaining -> 0 : call);
            call++;
            vote.number = 0; vote.earlier_result = 0; state = 0; result = 0;
            digest = 0; needs_setup = false; is_set_up = false; is_impatient = false
        }
    od
}

init {
    atomic {
        PROTECT_VOTES;
        PROTECT(looking_at_peers); PROTECT(abstaining); PROTECT(intent_before_entry);
        run Rank(0); run Rank(1); run Rank(2)
    }
}
