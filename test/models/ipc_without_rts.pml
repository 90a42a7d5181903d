/* Messages in memory that the receiver has accepted before, as in transport/ipc/rendezvous.cpp. The
 * answer comes with the first reference's credit. After a refusal, the data follows the references. */
#define LINES 3
#define PIECES 2
#define MESSAGES 2
#define HISTORY (MESSAGES * 2 * PIECES + 1)
#define ATOMICS (LINES + 1)
#define PLAINS (LINES + 1 + PIECES)
#include "lines.pml"

bool wait_for_answer, wait_until_drained;

#define REFERENCE 0
#define DATA 1

#define ANSWER LINES
#define PIECE(number) (LINES + 1 + number)

proctype Sender() {
    byte message, piece, first_mark, references;
    bool accepted;
    for (message : 1 .. MESSAGES) {
        select(references : 1 .. PIECES); /* before it looks at the answer */
        for (piece : 0 .. PIECES - 1) {
            write_plain(WRITER, PIECE(piece), message);
            if
            :: piece < references || accepted -> await_lines(1); post_line(REFERENCE)
            :: else
            fi;
            if
            :: piece == 0 -> first_mark = lines_written
            :: else
            fi;
            if
            :: piece + 1 == references ->
                if
                :: wait_for_answer -> await_credit(LINE_CREDIT, lines_seen_read, first_mark)
                :: else
                fi;
                d_step { touch(WRITER, ANSWER); accepted = plains[ANSWER].value }
            :: else
            fi
        }
        if
        :: accepted && wait_until_drained -> await_credit(LINE_CREDIT, lines_seen_read, lines_written)
        :: !accepted -> for (piece : 1 .. PIECES) { await_lines(1); post_line(DATA) }
        :: else
        fi
    }
}

proctype Receiver() {
    byte message, piece;
    bool accepts, is_data;
    for (message : 1 .. MESSAGES) {
        await_header();
        d_step { expect_equal(REST_OF(header), REFERENCE) }
        select(accepts : 0 .. 1);
        write_plain(READER, ANSWER, accepts);
        piece = 0;
        do
        :: is_data = REST_OF(header) == DATA;
           take_line();
           if
           :: accepts -> d_step { expect_equal(is_data, false) }; expect_plain(READER, PIECE(piece), message)
           :: else
           fi;
           release_lines();
           piece = piece + (accepts || is_data);
           if
           :: piece == PIECES -> break
           :: else -> await_header()
           fi
        od
    }
}

init {
    atomic {
        PROTECT_LINES;
        PROTECT(wait_for_answer); PROTECT(wait_until_drained);
        run Sender();
        run Receiver()
    }
}
