#include "verify/arguments.hpp"

#include <mpi_gpu_tuned_stream.h>

#include "mpi_job/failure.hpp"
#include "verify/forms.hpp"

namespace gpu_tuned::job {
namespace {

using enum Collective;

std::vector<Block> lay_out(const Call& call, const Side& side,
                           const std::vector<std::size_t>& block_bytes) {
    const bool scattered = side.scattered && has_displacements(call.collective);
    const Type& usual = side.type ? side.type : call.operation.type;
    std::vector<Block> blocks(block_bytes.size());
    std::ptrdiff_t offset = 0;
    for (std::size_t place = 0; place < blocks.size(); ++place) {
        const std::size_t index = scattered ? blocks.size() - 1 - place : place;
        const bool is_plain = call.collective == alltoallw && index % 2 == 1;
        const Type& type = is_plain ? call.operation.type : usual;
        expect(block_bytes[index] % type->size == 0, "the test's datatype does not divide a block");
        const auto count = static_cast<int>(block_bytes[index] / type->size);
        offset += scattered ? type->extent * static_cast<std::ptrdiff_t>(place % 3) : 0;
        // Types that start at different bytes would otherwise overlap.
        blocks[index] = {type, count,
                         offset - (call.collective == alltoallw ? type->first_byte : 0)};
        offset += count * type->extent;
    }
    return blocks;
}

// Calls the one of a collective's functions that is for the call's form.
struct InForm {
    void operator()(auto blocking, auto nonblocking, auto persistent, auto... arguments) const {
        expect(!is_on_stream(call.form), "{} cannot be enqueued", name_of(call.collective));
        check(call.form == Form::blocking ? blocking(arguments..., comm)
              : call.form == Form::nonblocking
                  ? nonblocking(arguments..., comm, request)
                  : persistent(arguments..., comm, MPI_INFO_NULL, request));
    }
    void or_enqueue(auto enqueue, auto blocking, auto nonblocking, auto persistent,
                    auto... arguments) const {
        is_on_stream(call.form) ? check(enqueue(arguments..., comm))
                                : (*this)(blocking, nonblocking, persistent, arguments...);
    }
    void check(int status) const {
        expect(status == MPI_SUCCESS || call.may_fail, "the call returned {}", status);
    }

    const Call& call;
    MPI_Comm comm;
    MPI_Request* request;
};

}  // namespace

Arguments::Arguments(const Call& call, const Side& side,
                     const std::vector<std::size_t>& block_bytes)
    : buffer(std::make_unique<Buffer>(side.memory, lay_out(call, side, block_bytes),
                                      side.misalignment)),
      address(side.at_bottom ? MPI_BOTTOM : buffer->address()) {
    for (const Block& block : buffer->blocks()) {
        Type given = block.type;
        if (side.at_bottom) {
            MPI_Aint absolute = 0;
            MPI_Get_address(buffer->address(), &absolute);
            given = types_at_bottom.emplace_back(shifted(given, absolute));
        }
        const std::ptrdiff_t unit = call.collective == alltoallw ? 1 : given->extent;
        counts.push_back(block.count);
        displacements.push_back(static_cast<int>(block.offset / unit));
        types.push_back(given->handle);
    }
    count = counts.front();
    type = types.front();
}

void issue(const Call& call, const Arguments& send, const Arguments& receive,
           const std::vector<int>& block_counts, MPI_Comm comm, MPI_Request* request) {
    const InForm mpi{call, comm, request};
    const Arguments& s = send;
    const Arguments& r = receive;
    const bool scatters = call.collective == scatter || call.collective == scatterv;
    const void* const in = s.is_given() || scatters ? s.address : MPI_IN_PLACE;
    void* const out = r.is_given() || !scatters ? r.address : MPI_IN_PLACE;
    const int root = call.root;
    // Of a reduction.
    const auto count = static_cast<int>(call.count);
    MPI_Datatype type = s.is_given() ? s.type : r.type;
    MPI_Op op = *call.operation.handle;

    switch (call.collective) {
        case allreduce:
            return mpi.or_enqueue(MPIX_Allreduce_enqueue, FORMS(Allreduce, allreduce), in, out,
                                  count, type, op);
        case reduce:
            return mpi.or_enqueue(MPIX_Reduce_enqueue, FORMS(Reduce, reduce), in, out, count, type,
                                  op, root);
        case scan:
            return mpi(FORMS(Scan, scan), in, out, count, type, op);
        case exscan:
            return mpi(FORMS(Exscan, exscan), in, out, count, type, op);
        case reduce_scatter:
            return mpi.or_enqueue(MPIX_Reduce_scatter_enqueue,
                                  FORMS(Reduce_scatter, reduce_scatter), in, out,
                                  block_counts.data(), type, op);
        case reduce_scatter_block:
            return mpi.or_enqueue(MPIX_Reduce_scatter_block_enqueue,
                                  FORMS(Reduce_scatter_block, reduce_scatter_block), in, out, count,
                                  type, op);
        case reduce_local:
            return expect(MPI_Reduce_local(in, out, count, type, op) == MPI_SUCCESS, "it failed");
        case barrier:
            return mpi(FORMS(Barrier, barrier));
        case bcast:
            return mpi.or_enqueue(MPIX_Bcast_enqueue, FORMS(Bcast, bcast), out, r.count, r.type,
                                  root);
        case allgather:
            return mpi.or_enqueue(MPIX_Allgather_enqueue, FORMS(Allgather, allgather), in, s.count,
                                  s.type, out, r.count, r.type);
        case allgatherv:
            return mpi.or_enqueue(MPIX_Allgatherv_enqueue, FORMS(Allgatherv, allgatherv), in,
                                  s.count, s.type, out, r.counts.data(), r.displacements.data(),
                                  r.type);
        case gather:
            return mpi(FORMS(Gather, gather), in, s.count, s.type, out, r.count, r.type, root);
        case gatherv:
            return mpi(FORMS(Gatherv, gatherv), in, s.count, s.type, out, r.counts.data(),
                       r.displacements.data(), r.type, root);
        case scatter:
            return mpi(FORMS(Scatter, scatter), in, s.count, s.type, out, r.count, r.type, root);
        case scatterv:
            return mpi(FORMS(Scatterv, scatterv), in, s.counts.data(), s.displacements.data(),
                       s.type, out, r.count, r.type, root);
        case alltoall:
            return mpi.or_enqueue(MPIX_Alltoall_enqueue, FORMS(Alltoall, alltoall), in, s.count,
                                  s.type, out, r.count, r.type);
        case alltoallv:
            return mpi(FORMS(Alltoallv, alltoallv), in, s.counts.data(), s.displacements.data(),
                       s.type, out, r.counts.data(), r.displacements.data(), r.type);
        case alltoallw:
            return mpi(FORMS(Alltoallw, alltoallw), in, s.counts.data(), s.displacements.data(),
                       s.types.data(), out, r.counts.data(), r.displacements.data(),
                       r.types.data());
        default:
            expect(false, "{} needs a topology", name_of(call.collective));
    }
}

}  // namespace gpu_tuned::job
