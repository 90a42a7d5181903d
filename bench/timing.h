/* How the benchmarks time a case and print its row, which `compare` reads:
 *
 *     case bytes microseconds floor
 *
 * Each turn aligns the ranks with a spin barrier that no MPI library owns. The time is the median,
 * over the turns, of the slowest rank. "floor" is the cost of that barrier around the row, which
 * tells how far apart the cores were; it is 0 if they moved during the row.
 * All is in this header, so that any MPI's mpicc builds a benchmark from one file. */
#pragma once

#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { most_turns = 2000 };

static inline double microseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec * 1e-3;
}

static inline int ascending(const void* a, const void* b) {
    const double x = *(const double*)a, y = *(const double*)b;
    return (x > y) - (x < y);
}

/* Collective. The result is right on rank 0 only. */
static inline double median_of_slowest(const double* times, int turns) {
    static double slowest[most_turns];
    MPI_Reduce(times, slowest, turns, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    qsort(slowest, turns, sizeof *slowest, ascending);
    return slowest[turns / 2];
}

/* Its pages are touched, so that no turn pays for that. */
static inline void* zeroed_pages(size_t bytes) {
    void* pages = aligned_alloc(4096, bytes);
    if (pages == NULL) {
        perror("aligned_alloc");
        exit(1);
    }
    return memset(pages, 0, bytes);
}

/* The spin barrier. All ranks must be on one node. */
typedef struct {
    MPI_Win window;
    atomic_long* arrivals;
    long awaited;
    int rank;
    int ranks;
} Gate;

static inline Gate open_gate(void) {
    Gate gate = {0};
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &gate.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &gate.ranks);
    MPI_Win_allocate_shared(gate.rank == 0 ? 256 : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                            &gate.arrivals, &gate.window);
    MPI_Win_shared_query(gate.window, 0, &bytes, &unit, &gate.arrivals);
    if (gate.rank == 0) {
        atomic_store(gate.arrivals, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return gate;
}

static inline void close_gate(Gate* gate) { MPI_Win_free(&gate->window); }

static inline void align(Gate* gate) {
    gate->awaited += gate->ranks;
    atomic_fetch_add(gate->arrivals, 1);
    while (atomic_load(gate->arrivals) < gate->awaited) {
    }
}

static inline double cost_of_aligning(Gate* gate) {
    enum { rounds = 500 };
    align(gate);
    const double start = microseconds();
    for (int round = 0; round < rounds; ++round) {
        align(gate);
    }
    return (microseconds() - start) / rounds;
}

/* One case at one size:
 *
 *     begin_row(&row, ...);
 *     while (has_turns_left(&row)) {
 *         start_turn(&row);
 *         ...
 *         end_turn(&row);
 *     }
 *     print_row(&row); */
typedef struct {
    Gate* gate;
    const char* name;
    long bytes;
    int turns; /* that count. A fifth as many come first, to warm up */
    int turn;
    double floor;
    double start;
    double times[most_turns];
} Row;

static inline void begin_row(Row* row, Gate* gate, const char* name, long bytes, int turns) {
    *row = (Row){.gate = gate, .name = name, .bytes = bytes, .turns = turns};
    row->floor = cost_of_aligning(gate);
}

static inline bool has_turns_left(const Row* row) {
    return row->turn < row->turns + row->turns / 5;
}

static inline void start_turn(Row* row) {
    align(row->gate);
    row->start = microseconds();
}

/* The last turns overwrite those that warmed up. */
static inline void end_turn(Row* row) {
    const double time = microseconds() - row->start;
    row->times[row->turn++ % row->turns] = time;
}

static inline void require_right_result(const Row* row, bool is_right) {
    if (!is_right) {
        fprintf(stderr, "WRONG RESULT %s %ld\n", row->name, row->bytes);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
}

static inline void print_row(const Row* row) {
    const double before = row->floor, after = cost_of_aligning(row->gate);
    const bool is_steady = before < 1.6 * after && after < 1.6 * before;
    const double time = median_of_slowest(row->times, row->turns);
    if (row->gate->rank == 0) {
        printf("%s %ld %.3f %.3f\n", row->name, row->bytes, time,
               is_steady ? (before + after) / 2 : 0);
    }
}

/* Ends a benchmark whose argument, if it has one, names the only case to run. */
static inline int finish(Gate* gate, int cases_run, char** argv) {
    if (cases_run == 0 && gate->rank == 0) {
        fprintf(stderr, "%s: there is no case '%s'\n", argv[0], argv[1]);
    }
    close_gate(gate);
    MPI_Finalize();
    return cases_run == 0 ? 2 : 0;
}
