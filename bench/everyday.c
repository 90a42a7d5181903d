/* Times collectives the way applications call them: arguments that change from call to call, cold
 * caches, uneven counts, derived types, user ops, requests and short-lived communicators. It is the
 * counterpart of yardstick.c, which repeats one call; timing.h has the method of both.
 *
 *     everyday [CASE] */
#include "timing.h"

enum { most_ranks = 256, most_bytes = 1 << 21, sweep_bytes = 1 << 20, burst = 32 };

static int rank, ranks, turn;
static int n; /* doubles in the vector, or in one rank's block */
static double *in, *out;
static double value; /* of every element of `in` */
static MPI_Datatype columns, tile;
static MPI_Op user_sum;
static MPI_Comm ring;
static int counts[most_ranks], own_counts[most_ranks], offsets[most_ranks];

static void add(void* from, void* to, int* count, MPI_Datatype* type) {
    (void)type;
    for (int i = 0; i < *count; i++) {
        ((double*)to)[i] += ((double*)from)[i];
    }
}

/* Block i has n or n - 1 elements, by turns. Returns the index of the last element of all. */
static int make_counts_uneven(void) {
    int last = 0;
    for (int i = 0; i < ranks; i++) {
        counts[i] = n - (i + turn) % 2;
        own_counts[i] = n - (rank + turn) % 2;
        offsets[i] = i * n;
        last = offsets[i] + counts[i] - 1;
    }
    return last;
}

/* Each case makes its calls and says whether the result is right. */

static bool solver(void) {
    int flag = rank, most;
    MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(in + 1, out + 1, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(&flag, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Bcast(rank ? out + 4 : in, 2, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    MPI_Allreduce(in + 6, out + 6, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    return out[3] == value * ranks && most == ranks - 1 && out[6] == value;
}

static bool changing_size(void) {
    int count = n / 2 + turn * 37 % (n / 2);
    MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return out[count - 1] == value * ranks;
}

static bool changing_root(void) {
    int count = n / 2 + turn * 37 % (n / 2), root = turn % ranks;
    MPI_Bcast(rank == root ? in : out, count, MPI_DOUBLE, root, MPI_COMM_WORLD);
    return rank == root || out[count - 1] == value;
}

static bool bcast_burst(void) {
    for (long i = 0; i < burst; i++) {
        MPI_Bcast((rank ? out : in) + i * n, n, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    }
    return rank == 0 || out[burst * n - 1] == value;
}

static bool in_place(void) {
    MPI_Allreduce(MPI_IN_PLACE, in, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return in[n - 1] == value * ranks;
}

static bool user_op(void) {
    MPI_Allreduce(in, out, n, MPI_DOUBLE, user_sum, MPI_COMM_WORLD);
    return out[n - 1] == value * ranks;
}

static bool minloc(void) {
    struct {
        double value;
        int index;
    } mine = {value - rank, rank}, least;
    MPI_Allreduce(&mine, &least, 1, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
    return least.index == ranks - 1;
}

static bool exscan(void) {
    MPI_Exscan(in, out, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return rank == 0 || out[n - 1] == value * rank;
}

static bool alltoallv(void) {
    make_counts_uneven();
    MPI_Alltoallv(in, counts, offsets, MPI_DOUBLE, out, own_counts, offsets, MPI_DOUBLE,
                  MPI_COMM_WORLD);
    return out[(ranks - 1) * n + own_counts[0] - 1] == value;
}

static bool allgatherv(void) {
    const int last = make_counts_uneven();
    MPI_Allgatherv(in, own_counts[0], MPI_DOUBLE, out, counts, offsets, MPI_DOUBLE, MPI_COMM_WORLD);
    return out[0] == value && out[last] == value;
}

static bool gatherv(void) {
    const int last = make_counts_uneven();
    MPI_Gatherv(in, own_counts[0], MPI_DOUBLE, out, counts, offsets, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return rank != 0 || out[last] == value;
}

static bool strided_bcast(void) {
    MPI_Bcast(rank ? out : in, 1, columns, 0, MPI_COMM_WORLD);
    return rank == 0 || out[2 * n - 2] == value;
}

static bool transpose(void) {
    MPI_Alltoall(in, 1, tile, out, n, MPI_DOUBLE, MPI_COMM_WORLD);
    return out[0] == value && out[n * ranks - 1] == value;
}

static bool neighbours(void) {
    MPI_Neighbor_alltoall(in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, ring);
    return out[0] == value && out[2 * n - 1] == value;
}

static bool requests(void) {
    MPI_Request pending[4];
    for (long i = 0; i < 4; i++) {
        MPI_Iallreduce(in + i * n, out + i * n, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                       &pending[i]);
    }
    MPI_Waitall(4, pending, MPI_STATUSES_IGNORE);
    return out[4 * n - 1] == value * ranks;
}

static bool alone(void) {
    MPI_Allreduce(in, out, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    return out[n - 1] == value;
}

static bool brief_communicator(void) {
    MPI_Comm brief;
    MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &brief);
    MPI_Allreduce(in, out, n, MPI_DOUBLE, MPI_SUM, brief);
    MPI_Barrier(brief);
    MPI_Comm_free(&brief);
    return out[n - 1] == value * ranks;
}

typedef struct {
    const char* name;
    bool (*run)(void);
    int blocks;   /* of the send buffer; 0 for one a rank */
    bool is_cold; /* the caches are swept before each turn, as by a compute phase */
    int bytes[4];
} Case;

static const Case cases[] = {
    {"solver", solver, 1, false, {64}},
    {"solver_cold", solver, 1, true, {64}},
    {"changing_size", changing_size, 1, false, {1024, 65536}},
    {"changing_root", changing_root, 1, false, {1024, 65536}},
    {"bcast_burst", bcast_burst, burst, false, {8, 4096}},
    {"in_place", in_place, 1, false, {8, 4096, most_bytes}},
    {"user_op", user_op, 1, false, {8, 4096, most_bytes}},
    {"minloc", minloc, 1, false, {16}},
    {"exscan", exscan, 1, false, {8, 65536}},
    {"alltoallv", alltoallv, 0, false, {64, 4096, most_bytes}},
    {"allgatherv", allgatherv, 1, false, {64, 4096, most_bytes}},
    {"gatherv", gatherv, 1, false, {64, 65536}},
    {"strided_bcast", strided_bcast, 2, false, {512, 262144}},
    {"transpose", transpose, 0, false, {4096, most_bytes}},
    {"neighbours", neighbours, 2, false, {64, 65536}},
    {"requests", requests, 4, false, {8, 65536}},
    {"alone", alone, 1, false, {8}},
    {"brief_comm", brief_communicator, 1, false, {8}},
};

static void make_types(void) {
    enum { width = 8 };
    MPI_Datatype rows;
    MPI_Type_vector(n, 1, 2, MPI_DOUBLE, &columns);
    MPI_Type_vector(n / width, width, width * ranks, MPI_DOUBLE, &rows);
    MPI_Type_create_resized(rows, 0, width * sizeof(double), &tile);
    MPI_Type_free(&rows);
    MPI_Type_commit(&columns);
    MPI_Type_commit(&tile);
}

static void sweep_caches(void) {
    static volatile char lines[sweep_bytes];
    for (int at = 0; at < sweep_bytes; at += 64) {
        lines[at]++;
    }
}

static void measure(Gate* gate, const Case* timed, int bytes) {
    static Row row;
    n = bytes / (int)sizeof(double);
    const bool is_slow = bytes > 4096 || timed->is_cold || timed->run == brief_communicator;
    const long fill = (long)n * (timed->blocks > 0 ? timed->blocks : ranks);
    make_types();
    begin_row(&row, gate, timed->name, bytes, bytes > 65536 ? 40 : is_slow ? 200 : 1000);
    while (has_turns_left(&row)) {
        turn = row.turn;
        value = turn + 1;
        for (long i = 0; i < fill; i++) {
            in[i] = value;
        }
        if (timed->is_cold) {
            sweep_caches();
        }
        start_turn(&row);
        const bool is_right = timed->run();
        end_turn(&row);
        require_right_result(&row, is_right);
    }
    print_row(&row);
    MPI_Type_free(&columns);
    MPI_Type_free(&tile);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    Gate gate = open_gate();
    rank = gate.rank;
    ranks = gate.ranks;
    if (ranks > most_ranks) {
        fprintf(stderr, "everyday: runs on at most %d ranks\n", most_ranks);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    int periodic = 1;
    MPI_Op_create(add, 1, &user_sum);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &ring);
    in = zeroed_pages((size_t)most_bytes * ranks);
    out = zeroed_pages((size_t)most_bytes * ranks);
    int cases_run = 0;
    for (const Case* timed = cases; timed < cases + sizeof cases / sizeof *cases; timed++) {
        if (argc > 1 && strcmp(argv[1], timed->name) != 0) {
            continue;
        }
        for (const int* bytes = timed->bytes; *bytes > 0; bytes++) {
            measure(&gate, timed, *bytes);
        }
        ++cases_run;
    }
    free(in);
    free(out);
    MPI_Comm_free(&ring);
    MPI_Op_free(&user_sum);
    return finish(&gate, cases_run, argv);
}
