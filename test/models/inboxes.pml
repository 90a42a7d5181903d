/* The epochs of one block on each of two GPUs, as in kernels/in_kernel/inbox.hpp and
 * kernels/direct/direct.hpp. A thread moves one unit of two words in each phase.
 *
 * A run watches one place in GPU 1's inbox, whose stores arrive late and in any order but that for
 * one word. Any other place can be read once it has been written in that epoch. The first fault of
 * a run is at some place, and the search tries them all. */
#include "protect.pml"

#define THREADS 2
#define CYCLE 12
#define FIRST_FLAG (CYCLE - 4)
#define EPOCHS (CYCLE + 6)
/* A store has arrived when its reader is so many epochs further. No flag that comes round can do
 * without such a bound. This is the highest that will do, and in the code it is 2^31 - 2. */
#define MOST_DELAY (CYCLE / 2 - 2)

bool flag_in_each_word, two_banks, presence, barrier, retiring, retiring_twice, bounded_delay;
bool earlier_use; /* Without it the inbox is new, and has this flag in all words: */
#define FLAG_OF_NEW_INBOX (CYCLE / 2)

hidden byte data_is_right;

#define FLAG(epoch) ((FIRST_FLAG + (epoch)) % CYCLE)
#define BANK(epoch) (two_banks * FLAG(epoch) % 2)
#define RETIRING_PERIOD (retiring_twice -> CYCLE / 2 : CYCLE)
#define RETIRES (retiring && (FLAG(now_in) | 1) % RETIRING_PERIOD == RETIRING_PERIOD - 1)

/* Kinds of place. The first two are the phases. */
#define SCATTERED 0
#define GATHERED 1
#define PRESENCE 2

/* What an epoch moves: the units in each GPU's part, and a bit for each phase in use. A bcast has
 * one phase and one empty part, and the probe has two empty parts. */
typedef Plan {
    byte phases;
    byte units[2]
}
Plan plans[EPOCHS];
#define HAS_UNIT(phase, owner) \
    ((plans[now_in].phases >> (phase) & 1) && thread < plans[now_in].units[owner])
#define PEER (1 - gpu)

/* By GPU and thread. */
byte epoch[2 * THREADS];
byte phases_sent[2 * THREADS]; /* in all epochs */
#define OF(gpu, thread) (THREADS * (gpu) + (thread))
#define now_in epoch[OF(gpu, thread)]
#define ALL_ARE_PAST(past) (epoch[0] > past && epoch[1] > past && epoch[2] > past && epoch[3] > past)

byte watched_bank, watched_kind, watched_thread;
#define IS_WATCHED(reader, kind) \
    (reader == 1 && BANK(now_in) == watched_bank && kind == watched_kind && thread == watched_thread)

typedef Word {
    byte flag;
    byte data; /* its epoch plus 1, or else 0 */
    chan under_way = [EPOCHS] of { byte, byte, byte } /* those two, and the epoch of the store */
}
Word words[2];
#define IS_UNDER_WAY(word) (len(words[word].under_way) > 0)
#define IS_WHOLE(kind) \
    (words[0].flag == FLAG(now_in) && \
     (words[1].flag == FLAG(now_in) || kind == PRESENCE || !flag_in_each_word))

inline store(kind, new_flag, new_data) {
    if
    :: IS_WATCHED(PEER, kind) ->
        words[0].under_way ! new_flag, new_data, now_in;
        words[1].under_way ! new_flag, new_data, now_in
    :: else
    fi
}

inline arrive(word) { words[word].under_way ? words[word].flag, words[word].data, _ }

inline arrive_if_overdue(word) {
    do
    :: words[word].under_way ? [_, _, eval(now_in - MOST_DELAY)] -> arrive(word)
    :: else -> break
    od
}

inline send(phase, owner) {
    if
    :: HAS_UNIT(phase, owner) -> store(phase, FLAG(now_in), now_in + 1)
    :: else
    fi;
    phases_sent[OF(gpu, thread)]++
}

/* The watched place is read only when no other thread can go on. That loses no run, since any store
 * that an earlier load would have missed may still be under way. After a miss it blocks while
 * nothing is, so an endless wait is an invalid end state. */
inline await(kind) {
    if
    :: IS_WATCHED(gpu, kind) ->
        timeout;
        do
        :: IS_UNDER_WAY(0) -> arrive(0)
        :: IS_UNDER_WAY(1) && kind != PRESENCE -> arrive(1)
        :: IS_WHOLE(kind) -> break
        od;
        data_is_right = words[0].data == now_in + 1 && (words[1].data == now_in + 1 || kind == PRESENCE);
        assert(data_is_right)
    :: else -> phases_sent[OF(PEER, thread)] > 2 * now_in + (kind == GATHERED)
    fi
}

inline choose_plan() {
    if
    :: plans[now_in].phases == 0 ->
        if
        :: plans[now_in].phases = 1
        :: plans[now_in].phases = 2
        :: plans[now_in].phases = 3
        fi;
        if
        :: skip
        :: plans[now_in].units[0] = 1
        :: plans[now_in].units[0] = 2
        fi;
        if
        :: skip
        :: plans[now_in].units[1] = 1
        :: plans[now_in].units[1] = 2
        fi
    :: else
    fi
}

inline begin_epoch() {
    if
    :: RETIRES ->
        store(SCATTERED, FLAG(now_in + CYCLE - 2), 0);
        store(GATHERED, FLAG(now_in + CYCLE - 2), 0)
    :: else
    fi;
    store(PRESENCE, FLAG(now_in), now_in + 1);
    send(SCATTERED, PEER)
}

inline end_epoch() {
    now_in++;
    if
    :: ALL_ARE_PAST(now_in - 1) -> /* forgotten, so that more states are equal */
        plans[now_in - 1].phases = 0; plans[now_in - 1].units[0] = 0; plans[now_in - 1].units[1] = 0
    :: else
    fi;
    if
    :: bounded_delay && gpu == 1 && thread == watched_thread -> arrive_if_overdue(0); arrive_if_overdue(1)
    :: else
    fi;
    skip /* a break may not lead out of a d_step */
}

/* Every other step stays possible once it is, and has the same effect whenever it is taken. So one
 * order of the threads stands for all, and their priorities pick it. */
proctype Thread(bit gpu; bit thread) {
    atomic {
        do
        :: now_in == EPOCHS -> break
        :: else ->
            choose_plan();
            d_step { begin_epoch() }
            if
            :: HAS_UNIT(SCATTERED, gpu) -> await(SCATTERED)
            :: else
            fi;
            d_step { send(GATHERED, gpu) }
            if
            :: HAS_UNIT(GATHERED, PEER) -> await(GATHERED)
            :: presence && thread == 0 && !HAS_UNIT(SCATTERED, gpu) && !HAS_UNIT(GATHERED, PEER) ->
                await(PRESENCE)
            :: else
            fi;
            d_step { end_epoch() }
            !barrier || epoch[OF(gpu, 1 - thread)] >= now_in
        od
    }
}

init priority 6 {
    atomic {
        PROTECT(flag_in_each_word); PROTECT(two_banks); PROTECT(presence); PROTECT(barrier);
        PROTECT(retiring); PROTECT(retiring_twice); PROTECT(bounded_delay); PROTECT(earlier_use);
        select(watched_bank : 0 .. 1);
        select(watched_kind : SCATTERED .. PRESENCE);
        if
        :: watched_kind != PRESENCE -> watched_thread = 1 /* first, to refute `barrier` in time */
        :: watched_thread = 0
        fi;
        words[0].flag = (earlier_use -> FIRST_FLAG - 2 + watched_bank : FLAG_OF_NEW_INBOX);
        words[1].flag = words[0].flag;
        run Thread(0, 0) priority 2; run Thread(0, 1) priority 3;
        run Thread(1, 0) priority 4; run Thread(1, 1) priority 5
    }
}
