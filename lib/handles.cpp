#include "handles.hpp"

#include <pthread.h>

#include <climits>
#include <cstdlib>

namespace gpu_tuned::lib {
namespace {

struct Entry {
    Stream stream;
    bool held_by_program;
    int communicators;
    Entry* next;
};

// A list will do: a program has few streams, and no enqueued call looks here.
Entry* entries = nullptr;
MPIX_Stream last_handle = MPIX_STREAM_NULL;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

struct Lock {
    Lock() { pthread_mutex_lock(&mutex); }
    ~Lock() { pthread_mutex_unlock(&mutex); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
};

// The pointer that leads to the handle's entry, or else the null one at the end of the list.
Entry*& link_to(MPIX_Stream handle) {
    Entry** link = &entries;
    while (*link != nullptr && (*link)->stream.handle != handle) {
        link = &(*link)->next;
    }
    return *link;
}

void remove_if_unused(Entry*& link) {
    Entry* const entry = link;
    if (!entry->held_by_program && entry->communicators == 0) {
        link = entry->next;
        std::free(entry);
    }
}

}  // namespace

MPIX_Stream add_stream(bool on_gpu, void* gpu_stream) {
    const Lock lock;
    auto* entry = last_handle < INT_MAX ? static_cast<Entry*>(std::malloc(sizeof(Entry))) : nullptr;
    if (entry == nullptr) {
        return MPIX_STREAM_NULL;
    }
    *entry = {.stream = {++last_handle, on_gpu, gpu_stream},
              .held_by_program = true,
              .communicators = 0,
              .next = entries};
    entries = entry;
    return last_handle;
}

bool free_stream(MPIX_Stream handle) {
    const Lock lock;
    Entry*& link = link_to(handle);
    if (link == nullptr || !link->held_by_program) {
        return false;
    }
    link->held_by_program = false;
    remove_if_unused(link);
    return true;
}

Stream hold_stream(MPIX_Stream handle) {
    const Lock lock;
    Entry* const entry = link_to(handle);
    if (entry == nullptr) {
        return {};
    }
    ++entry->communicators;
    return entry->stream;
}

void release_stream(MPIX_Stream handle) {
    const Lock lock;
    if (Entry*& link = link_to(handle); link != nullptr) {
        --link->communicators;
        remove_if_unused(link);
    }
}

}  // namespace gpu_tuned::lib
