/* The order of launches, as in device_engine/launch_queue.cpp. Two processes share two contexts,
 * with a thread for each, and make one call on each. Any vote may be withdrawn. A kernel
 * ends at once, so launch_ready() stands for the calls of advance() that leave none to launch. */
#define RANKS 2
#define CONTEXTS 2
#include "ballot_box.pml"

bool wait_while_counted, second_pass, lowest_ticket, cast_under_lock;

hidden byte order_is_right;

#define NO_TICKET 255

typedef Queue {
    bool is_locked;
    byte length;
    byte entries[CONTEXTS]; /* their contexts, in the order of add() */
    Vote ballots[CONTEXTS];
    bool is_launched[CONTEXTS];
    byte launches
}
Queue queues[RANKS];
#define QUEUE queues[rank]
#define OWN_VOTE QUEUE.ballots[own]
#define ENTRY QUEUE.entries[index]

byte order[CONTEXTS]; /* the tickets, as the process that is ahead has launched them */

inline lock() { d_step { !QUEUE.is_locked -> QUEUE.is_locked = true } }
inline unlock() { QUEUE.is_locked = false }

inline erase(erased) {
    if
    :: QUEUE.length > 0 && QUEUE.entries[0] == erased ->
        QUEUE.entries[0] = QUEUE.entries[1]; QUEUE.entries[1] = 0; QUEUE.length--
    :: QUEUE.length > 1 && QUEUE.entries[1] == erased -> QUEUE.entries[1] = 0; QUEUE.length--
    :: else
    fi
}

inline add() {
    if
    :: cast_under_lock -> lock(); cast(OWN_VOTE, 1, 0, 0)
    :: else -> cast(OWN_VOTE, 1, 0, 0); lock()
    fi;
    d_step { QUEUE.entries[QUEUE.length] = own; QUEUE.length++; QUEUE.is_launched[own] = false; unlock() }
}

/* Leaves `lowest` at NO_TICKET if there is none. */
inline first_in_turn() {
    do
    :: index < QUEUE.length ->
        outcome(QUEUE.ballots[ENTRY]);
        if
        :: d_step { state == COUNTED && wait_while_counted -> lowest = NO_TICKET; is_held_up = true } break
        :: d_step {
                state != COUNTED || !wait_while_counted;
                if
                :: state == WON && TICKET(result) < lowest && (lowest_ticket || lowest == NO_TICKET) ->
                    first = ENTRY; lowest = TICKET(result); has_found = true
                :: else
                fi;
                index++; state = 0; result = 0
            }
        fi
    :: d_step { index == QUEUE.length && has_found && second_pass -> index = 0; has_found = false }
    :: index == QUEUE.length && !(has_found && second_pass) -> break
    od
}

inline launch() {
    order_is_right = order[QUEUE.launches] == 0 || order[QUEUE.launches] == lowest;
    assert(order_is_right);
    order[QUEUE.launches] = lowest;
    QUEUE.launches++;
    erase(first);
    QUEUE.is_launched[first] = true
}

inline reset_search() { index = 0; first = 0; lowest = NO_TICKET; has_found = false; state = 0 }

inline launch_ready() {
    lock();
    do
    :: first_in_turn();
        if
        :: atomic { lowest != NO_TICKET -> launch(); reset_search() }
        :: atomic { lowest == NO_TICKET -> reset_search(); unlock() } break
        fi
    od
}

/* A poll that would find the same again blocks, so an endless one is an invalid end state. */
#define HOLDS_UP(index) (index < QUEUE.length && STATE(QUEUE.ballots[QUEUE.entries[index]]) == COUNTED)

proctype Thread(bit rank; bit own) {
    Tally seen;
    byte state, result, index, first, lowest = NO_TICKET;
    bool has_found, is_held_up;
    add();
    if
    :: withdraw(OWN_VOTE)
    :: skip
    /* For the thread of a third context, which searches on after its own launch. Only such a search
     * can begin with both votes open, and so need its second pass. */
    :: rank == 0 && own == 0 -> launch_ready(); is_held_up = false
    fi;
    /* votes.pml shows that polling comes to this, and has the ranks that never vote. */
    if
    :: STATE(OWN_VOTE) == LOST -> d_step { !QUEUE.is_locked -> erase(own) }
    :: STATE(OWN_VOTE) == WON ->
        do
        :: QUEUE.is_launched[own] -> break
        :: !QUEUE.is_launched[own] ->
            launch_ready();
            atomic {
                QUEUE.is_launched[own] || is_held_up && !HOLDS_UP(0) && !HOLDS_UP(1);
                is_held_up = false
            }
        od
    fi
}

init {
    atomic {
        PROTECT_VOTES;
        PROTECT(wait_while_counted); PROTECT(second_pass); PROTECT(lowest_ticket); PROTECT(cast_under_lock);
        queues[0].ballots[1].context = 1;
        queues[1].ballots[1].context = 1;
        run Thread(0, 0); run Thread(0, 1); run Thread(1, 0); run Thread(1, 1)
    }
}
