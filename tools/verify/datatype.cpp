#include "verify/datatype.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "mpi_job/failure.hpp"

namespace gpu_tuned::job {
namespace {

auto& types_by_handle() {
    static std::map<MPI_Datatype, std::weak_ptr<Datatype>> types;
    return types;
}

Type describe(std::string name, MPI_Datatype handle, std::vector<Run> runs, std::ptrdiff_t extent) {
    auto type = std::make_shared<Datatype>();
    type->name = std::move(name);
    type->handle = handle;
    type->runs = std::move(runs);
    type->extent = extent;
    type->first_byte = type->end_byte = type->runs.front().offset;
    for (const Run& run : type->runs) {
        type->size += run.bytes;
        type->first_byte = std::min(type->first_byte, run.offset);
        type->end_byte = std::max(type->end_byte, run.offset + run.bytes);
    }
    MPI_Aint lower_bound = 0;
    MPI_Aint real_extent = 0;
    MPI_Count real_size = 0;
    MPI_Type_get_extent(handle, &lower_bound, &real_extent);
#if MPI_VERSION >= 4
    MPI_Type_size_c(handle, &real_size);
#else
    MPI_Type_size_x(handle, &real_size);
#endif
    expect(real_extent == extent && real_size == type->size,
           "the test's map of {} has the wrong size or extent", type->name);
    return type;
}

// Calls visit(offset from the origin, offset in the packed bytes, length) for each run.
template <class Visit>
void walk(const Datatype& type, std::ptrdiff_t count, Visit visit) {
    if (type.runs.size() == 1 && type.size == type.extent && count > 0) {
        visit(type.first_byte, 0, count * type.size);
        return;
    }
    std::ptrdiff_t packed = 0;
    for (std::ptrdiff_t element = 0; element < count; ++element) {
        for (const Run& run : type.runs) {
            visit(element * type.extent + run.offset, packed, run.bytes);
            packed += run.bytes;
        }
    }
}

}  // namespace

void append(std::vector<Run>& runs, const Datatype& old, std::ptrdiff_t shift) {
    for (const Run& run : old.runs) {
        if (!runs.empty() && runs.back().offset + runs.back().bytes == run.offset + shift) {
            runs.back().bytes += run.bytes;
        } else {
            runs.push_back({run.offset + shift, run.bytes});
        }
    }
}

Type commit(std::string name, MPI_Datatype handle, std::vector<Run> runs, std::ptrdiff_t extent) {
    MPI_Type_commit(&handle);
    Type type = describe(std::move(name), handle, std::move(runs), extent);
    type->derived = true;
    types_by_handle()[handle] = type;
    return type;
}

Type commit_copies(const std::string& shape, MPI_Datatype handle, const Type& old, int count,
                   const std::function<std::ptrdiff_t(std::ptrdiff_t)>& position_of,
                   std::ptrdiff_t extent) {
    std::vector<Run> runs;
    for (std::ptrdiff_t copy = 0; copy < count; ++copy) {
        append(runs, *old, position_of(copy) * old->extent);
    }
    return commit(fmt::format("{} of {}", shape, old->name), handle, std::move(runs),
                  extent * old->extent);
}

void Datatype::free_handle() {
    if (derived && handle != MPI_DATATYPE_NULL) {
        MPI_Type_free(&handle);
    }
}

Bytes Datatype::pack(const std::byte* origin, std::ptrdiff_t count) const {
    Bytes packed(count * size);
    walk(*this, count, [&](std::ptrdiff_t offset, std::ptrdiff_t position, std::ptrdiff_t bytes) {
        std::memcpy(&packed[position], origin + offset, bytes);
    });
    return packed;
}

void Datatype::unpack(const Bytes& packed, std::byte* origin) const {
    walk(*this, std::ssize(packed) / size,
         [&](std::ptrdiff_t offset, std::ptrdiff_t position, std::ptrdiff_t bytes) {
             std::memcpy(origin + offset, &packed[position], bytes);
         });
}

Type predefined(MPI_Datatype handle, std::vector<Run> runs, std::ptrdiff_t extent) {
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    MPI_Type_get_name(handle, name.data(), &length);
    return describe(name.data(), handle, std::move(runs), extent);
}

Type predefined(MPI_Datatype handle, std::ptrdiff_t size) {
    return predefined(handle, {{0, size}}, size);
}

Type contiguous(int count, const Type& old) {
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(count, old->handle, &handle);
    return commit_copies(
        std::to_string(count), handle, old, count, [](std::ptrdiff_t copy) { return copy; }, count);
}

Type strided(int count, int length, int stride, const Type& old) {
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    MPI_Type_vector(count, length, stride, old->handle, &handle);
    return commit_copies(
        fmt::format("vector({},{},{})", count, length, stride), handle, old, count * length,
        [&](std::ptrdiff_t copy) { return copy / length * stride + copy % length; },
        (count - 1) * std::abs(stride) + length);
}

Type padded(const Type& old, int extent_factor) {
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(old->handle, 0, old->extent * extent_factor, &handle);
    return commit(fmt::format("padded {}", old->name), handle, old->runs,
                  old->extent * extent_factor);
}

Type shifted(const Type& old, std::ptrdiff_t bytes) {
    const MPI_Aint offset = bytes;
    MPI_Datatype handle = MPI_DATATYPE_NULL;
    MPI_Type_create_hindexed_block(1, 1, &offset, old->handle, &handle);
    std::vector<Run> runs;
    append(runs, *old, bytes);
    return commit(fmt::format("shifted {}", old->name), handle, std::move(runs), old->extent);
}

const Datatype& datatype_of(MPI_Datatype handle) {
    const Type type = types_by_handle()[handle].lock();
    expect(type != nullptr, "a user function was given a datatype that is not the caller's");
    return *type;
}

}  // namespace gpu_tuned::job
