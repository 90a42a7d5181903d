/* stream_library CASE: uses libmpi_gpu_tuned from C, on 3 ranks. examples.tap reads what it prints.
 */
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <mpi_gpu_tuned.h>
#include <mpi_gpu_tuned_stream.h>
#include <pthread.h>
#include <stdlib.h>

enum { RANKS = 3, THREADS = 4 };

static int rank;
static int errors_handled;
static MPI_Comm last_handler;

static void require(int holds, const char* what, int line) {
    if (!holds) {
        fprintf(stderr, "rank %d, line %d: not true: %s\n", rank, line, what);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static void require_error(int code, int expected, MPI_Comm comm, int line) {
    require(code == expected, "the call returns the expected error", line);
    require(errors_handled == 1 && last_handler == comm, "the right handler ran once", line);
    errors_handled = 0;
}

#define REQUIRE(condition) require(condition, #condition, __LINE__)
#define OK(call) require((call) == 0 && errors_handled == 0, #call, __LINE__)
#define FAILS(call, expected, comm) require_error(call, expected, comm, __LINE__)

static void note_error(MPI_Comm* comm, int* code, ...) {
    (void)code;
    ++errors_handled;
    last_handler = *comm;
}

static MPIX_Stream stream_of(hipStream_t gpu_stream) {
    MPI_Info info = MPI_INFO_NULL;
    MPIX_Stream stream = MPIX_STREAM_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "type", "hipStream_t");
    OK(MPIX_Info_set_hex(info, "value", &gpu_stream, sizeof(hipStream_t)));
    OK(MPIX_Stream_create(info, &stream));
    MPI_Info_free(&info);
    return stream;
}

static int has_stream(MPI_Comm comm, int index, MPIX_Stream expected) {
    MPIX_Stream stream = -1;
    OK(MPIX_Comm_get_stream(comm, index, &stream));
    return stream == expected;
}

static int enqueue_nothing(MPI_Comm comm) {
    return MPIX_Allreduce_enqueue(MPI_IN_PLACE, &rank, 0, MPI_INT, MPI_SUM, comm);
}

static void infos(void) {
    MPI_Info info = MPI_INFO_NULL;
    MPIX_Stream stream = MPIX_STREAM_NULL;
    const unsigned char bytes[MPI_MAX_INFO_VAL] = {0x01, 0xab, 0xf0};
    char text[16];
    int found = 0;
    MPI_Info_create(&info);
    OK(MPIX_Info_set_hex(info, "key", bytes, 3));
#if MPI_VERSION >= 4
    MPI_Info_get_string(info, "key", &(int){sizeof text}, text, &found);
#else
    MPI_Info_get(info, "key", sizeof text - 1, text, &found);
#endif
    REQUIRE(found && strcmp(text, "01abf0") == 0);
    OK(MPIX_Info_set_hex(info, "key", bytes, (MPI_MAX_INFO_VAL - 1) / 2));
    FAILS(MPIX_Info_set_hex(info, "key", bytes, sizeof bytes), MPI_ERR_INFO_VALUE, MPI_COMM_WORLD);
    FAILS(MPIX_Info_set_hex(info, "key", bytes, -1), MPI_ERR_INFO_VALUE, MPI_COMM_WORLD);
    FAILS(MPIX_Info_set_hex(info, "key", NULL, 1), MPI_ERR_ARG, MPI_COMM_WORLD);
    FAILS(MPIX_Info_set_hex(MPI_INFO_NULL, "key", bytes, 1), MPI_ERR_INFO, MPI_COMM_WORLD);

    MPI_Info_set(info, "type", "cudaStream_t");
    FAILS(MPIX_Stream_create(info, NULL), MPI_ERR_ARG, MPI_COMM_WORLD);
    FAILS(MPIX_Stream_create(info, &stream), MPI_ERR_INFO_NOKEY, MPI_COMM_WORLD);
    const char* const bad[] = {"00", "0x00000000000000", "000000000000000000", "0000000000000000g"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; ++i) {
        MPI_Info_set(info, "value", bad[i]);
        FAILS(MPIX_Stream_create(info, &stream), MPI_ERR_INFO_VALUE, MPI_COMM_WORLD);
    }
    MPI_Info_set(info, "value", "0123456789ABCdef");
    OK(MPIX_Stream_create(info, &stream));
    OK(MPIX_Stream_free(&stream));
    MPI_Info_free(&info);
}

static void handles(void) {
    MPIX_Stream stream = MPIX_STREAM_NULL;
    MPI_Comm comm = MPI_COMM_NULL, duplicate = MPI_COMM_NULL, without = MPI_COMM_NULL;
    FAILS(MPIX_Stream_free(&stream), MPI_ERR_ARG, MPI_COMM_WORLD);
    FAILS(MPIX_Stream_comm_create(MPI_COMM_NULL, stream, &comm), MPI_ERR_COMM, MPI_COMM_WORLD);
    FAILS(MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, NULL), MPI_ERR_ARG, MPI_COMM_WORLD);
    FAILS(enqueue_nothing(MPI_COMM_NULL), MPI_ERR_COMM, MPI_COMM_WORLD);
    FAILS(enqueue_nothing(MPI_COMM_WORLD), MPI_ERR_COMM, MPI_COMM_WORLD);
    REQUIRE(has_stream(MPI_COMM_WORLD, 0, MPIX_STREAM_NULL));

    OK(MPIX_Stream_create(MPI_INFO_NULL, &stream));
    MPIX_Stream copy = stream;
    OK(MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, &comm));
    OK(MPIX_Stream_free(&stream));
    REQUIRE(stream == MPIX_STREAM_NULL);
    FAILS(MPIX_Stream_free(&copy), MPI_ERR_ARG, MPI_COMM_WORLD);
    FAILS(enqueue_nothing(comm), MPI_ERR_COMM, comm);
    FAILS(MPIX_Comm_get_stream(comm, 0, NULL), MPI_ERR_ARG, comm);
    OK(MPI_Comm_dup(comm, &duplicate));
    OK(MPIX_Stream_comm_create(comm, MPIX_STREAM_NULL, &without));
    MPI_Comm_free(&comm);
    REQUIRE(has_stream(duplicate, 0, copy) && has_stream(duplicate, 1, MPIX_STREAM_NULL));
    REQUIRE(has_stream(without, 0, MPIX_STREAM_NULL));
    MPI_Comm_free(&duplicate);
    FAILS(MPIX_Stream_comm_create(without, copy, &comm), MPI_ERR_ARG, without);
    MPI_Comm_free(&without);
}

static void one_rank_without(void) {
    MPI_Comm comm = MPI_COMM_NULL;
    OK(MPIX_Stream_comm_create(MPI_COMM_WORLD, rank == 0 ? MPIX_STREAM_NULL : stream_of(NULL),
                               &comm));
    FAILS(enqueue_nothing(comm), MPI_ERR_COMM, comm);
    MPI_Comm_free(&comm);
}

static void no_component(void) {
    MPI_Comm comm = MPI_COMM_WORLD;
    FAILS(MPIX_Stream_comm_create(MPI_COMM_WORLD, rank == 0 ? MPIX_STREAM_NULL : stream_of(NULL),
                                  &comm),
          MPI_ERR_UNSUPPORTED_OPERATION, MPI_COMM_WORLD);
    REQUIRE(comm == MPI_COMM_NULL);
}

static void* make_and_free_streams(void* parent) {
    for (int i = 0; i < 100; ++i) {
        MPIX_Stream stream = stream_of(NULL);
        OK(MPIX_Stream_free(&stream));
        OK(MPIX_Stream_create(MPI_INFO_NULL, &stream));
        if (i % 25 == 0) {
            MPI_Comm comm = MPI_COMM_NULL;
            OK(MPIX_Stream_comm_create(*(MPI_Comm*)parent, stream, &comm));
            REQUIRE(has_stream(comm, 0, stream));
            MPI_Comm_free(&comm);
        }
        OK(MPIX_Stream_free(&stream));
    }
    return NULL;
}

static void threads(void) {
    pthread_t started[THREADS];
    MPI_Comm parents[THREADS];
    for (int i = 0; i < THREADS; ++i) {
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
        OK(pthread_create(&started[i], NULL, make_and_free_streams, &parents[i]));
    }
    for (int i = 0; i < THREADS; ++i) {
        OK(pthread_join(started[i], NULL));
        MPI_Comm_free(&parents[i]);
    }
}

typedef struct {
    int in[RANKS], allgather[RANKS], allgatherv[RANKS], allreduce[RANKS], alltoall[RANKS];
    int bcast, reduce, reduce_scatter, reduce_scatter_block;
} Buffers;

static void enqueue_each(Buffers* on_gpu, MPI_Comm comm) {
    const int ones[RANKS] = {1, 1, 1}, backwards[RANKS] = {2, 1, 0};
    const int* const in = on_gpu->in;
    OK(MPIX_Allgather_enqueue(in, 1, MPI_INT, on_gpu->allgather, 1, MPI_INT, comm));
    OK(MPIX_Allgatherv_enqueue(in, 1, MPI_INT, on_gpu->allgatherv, ones, backwards, MPI_INT, comm));
    OK(MPIX_Allreduce_enqueue(in, on_gpu->allreduce, RANKS, MPI_INT, MPI_SUM, comm));
    OK(MPIX_Alltoall_enqueue(in, 1, MPI_INT, on_gpu->alltoall, 1, MPI_INT, comm));
    OK(MPIX_Bcast_enqueue(&on_gpu->bcast, 1, MPI_INT, 2, comm));
    OK(MPIX_Reduce_enqueue(in, &on_gpu->reduce, 1, MPI_INT, MPI_SUM, 2, comm));
    OK(MPIX_Reduce_scatter_enqueue(in, &on_gpu->reduce_scatter, ones, MPI_INT, MPI_SUM, comm));
    OK(MPIX_Reduce_scatter_block_enqueue(in, &on_gpu->reduce_scatter_block, 1, MPI_INT, MPI_MAX,
                                         comm));
}

static void check_each(hipStream_t stream, MPI_Comm comm) {
    Buffers host = {.in = {10 * rank, 10 * rank + 1, 10 * rank + 2}, .bcast = rank};
    Buffers* on_gpu = NULL;
    OK(hipMalloc((void**)&on_gpu, sizeof host));
    OK(hipMemcpyAsync(on_gpu, &host, sizeof host, hipMemcpyHostToDevice, stream));
    enqueue_each(on_gpu, comm);
    OK(hipMemcpyAsync(&host, on_gpu, sizeof host, hipMemcpyDeviceToHost, stream));
    OK(hipStreamSynchronize(stream));
    for (int i = 0; i < RANKS; ++i) {
        REQUIRE(host.allgather[i] == 10 * i && host.allgatherv[2 - i] == 10 * i);
        REQUIRE(host.allreduce[i] == 30 + 3 * i && host.alltoall[i] == 10 * i + rank);
    }
    REQUIRE(host.bcast == 2 && (rank != 2 || host.reduce == 30));
    REQUIRE(host.reduce_scatter == 30 + 3 * rank && host.reduce_scatter_block == 20 + rank);
    FAILS(MPIX_Bcast_enqueue(on_gpu, 1, MPI_INT, RANKS, comm), MPI_ERR_ROOT, comm);
    MPI_Barrier(MPI_COMM_WORLD);
    OK(hipFree(on_gpu));
}

static void collectives(void) {
    hipStream_t gpu_stream = NULL;
    MPI_Comm comm = MPI_COMM_NULL, duplicate = MPI_COMM_NULL;
    OK(hipSetDevice(rank));
    OK(hipStreamCreate(&gpu_stream));
    MPIX_Stream stream = stream_of(gpu_stream);
    OK(MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, &comm));
    OK(MPIX_Stream_free(&stream));
    check_each(gpu_stream, comm);
    OK(MPI_Comm_dup(comm, &duplicate));
    MPI_Comm_free(&comm);
    check_each(gpu_stream, duplicate);
    MPI_Comm_free(&duplicate);
    OK(hipStreamDestroy(gpu_stream));
}

#define EXPORTED(function) ((__typeof__(&(function)))dlsym(RTLD_DEFAULT, #function))

/* The library's functions beside the header's own, which have the same names. */
static void half(void) {
    REQUIRE(EXPORTED(gpu_tuned_half_create) != gpu_tuned_half_create);
    for (gpu_tuned_half_format format = GPU_TUNED_FLOAT16; format <= GPU_TUNED_FLOAT8_E5M2;
         ++format) {
        gpu_tuned_half exported, included;
        OK(EXPORTED(gpu_tuned_half_create)(format, &exported));
        OK(gpu_tuned_half_create(format, &included));
        uint16_t sum = EXPORTED(gpu_tuned_half_from_float)(format, (float)rank + 1);
        uint16_t most = gpu_tuned_half_from_float(format, (float)rank + 1);
        REQUIRE(sum == most);
        OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, exported.datatype, exported.sum, MPI_COMM_WORLD));
        OK(MPI_Allreduce(MPI_IN_PLACE, &most, 1, included.datatype, included.max, MPI_COMM_WORLD));
        REQUIRE(EXPORTED(gpu_tuned_half_to_float)(format, sum) == 6);
        REQUIRE(gpu_tuned_half_to_float(format, most) == 3);
        EXPORTED(gpu_tuned_half_free)(&exported);
        gpu_tuned_half_free(&included);
        REQUIRE(exported.datatype == MPI_DATATYPE_NULL && exported.max == MPI_OP_NULL);
    }
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } cases[] = {{"infos", infos},
                 {"handles", handles},
                 {"one_rank_without", one_rank_without},
                 {"no_component", no_component},
                 {"threads", threads},
                 {"collectives", collectives},
                 {"half", half}};
    const char* const name = argc == 2 ? argv[1] : "";
    int provided = 0, ran = 0;
    MPI_Init_thread(&argc, &argv,
                    strcmp(name, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        if (strcmp(name, cases[i].name) == 0) {
            cases[i].run();
            ++ran;
        }
    }
    REQUIRE(ran == 1);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
