/* Memory that two processes share, as C++ defines it: nothing is ordered, unless an acquire has read
 * what a release wrote. That allows all that Arm or x86 does with the code.
 *
 * A model says how many PLAINS and ATOMICS it has, and names each by its index. */

#define WRITER 0
#define READER 1

#include "protect.pml"

/* A process's time goes from one of its releases to the next. */
byte time[2] = 1;
byte knows[2]; /* up to which time the other's accesses happen before this one's */

hidden byte free_of_races, data_is_right, entry;

/* ---- Plain memory, on which any two accesses by different processes must be ordered ---- */

typedef Plain {
    byte value;
    bit last_user;
    byte last_used
}
Plain plains[PLAINS];

inline touch(me, plain) {
    free_of_races = plains[plain].last_user == me || plains[plain].last_used <= knows[me];
    assert(free_of_races);
    plains[plain].last_user = me;
    plains[plain].last_used = time[me]
}

inline write_plain(me, plain, new_value) {
    d_step { touch(me, plain); plains[plain].value = new_value }
}

inline expect_plain(me, plain, wanted) {
    d_step { touch(me, plain); expect_equal(plains[plain].value, wanted) }
}

inline expect_equal(found_value, wanted_value) {
    data_is_right = (found_value) == (wanted_value);
    assert(data_is_right)
}

/* ---- Atomic words, each stored by one process and loaded by the other ---- */

/* The stores that a load may still return, oldest first. The first one is that of zeroed memory. */
typedef Atomic {
    byte later_stores;
    byte value[HISTORY];
    byte stored[HISTORY]; /* at which time */
    bool releases[HISTORY]
}
Atomic atomics[ATOMICS];
#define WORD atomics[word]

inline store(me, word, new_value, is_release) {
    d_step {
        WORD.later_stores++;
        WORD.value[WORD.later_stores] = new_value;
        WORD.stored[WORD.later_stores] = time[me];
        WORD.releases[WORD.later_stores] = is_release;
        time[me] = time[me] + (is_release)
    }
}

inline forget_oldest(word) {
    for (entry : 1 .. WORD.later_stores) {
        WORD.value[entry - 1] = WORD.value[entry];
        WORD.stored[entry - 1] = WORD.stored[entry];
        WORD.releases[entry - 1] = WORD.releases[entry]
    }
    WORD.value[WORD.later_stores] = 0;
    WORD.stored[WORD.later_stores] = 0;
    WORD.releases[WORD.later_stores] = false;
    WORD.later_stores--
}

/* One load. It returns any store that is neither older than the last one it returned, nor hidden by
 * one that happens before it. */
inline load(me, word, is_acquire, result) {
    do
    :: WORD.later_stores > 0 -> d_step { forget_oldest(word); skip }
    :: WORD.later_stores == 0 || WORD.stored[1] > knows[me] -> break
    od;
    result = WORD.value[0];
    if
    :: is_acquire && WORD.releases[0] && WORD.stored[0] > knows[me] -> knows[me] = WORD.stored[0]
    :: else
    fi
}

/* Loads until `result` meets the condition. After a miss it blocks while no newer store exists, so
 * a poll that would never end is an invalid end state. */
inline poll(me, word, is_acquire, result, condition) {
    atomic {
        do
        :: load(me, word, is_acquire, result);
            if
            :: condition -> break
            :: else -> result = 0; WORD.later_stores > 0; d_step { forget_oldest(word); skip }
            fi
        od;
        skip /* a break may not lead into a d_step */
    }
}
