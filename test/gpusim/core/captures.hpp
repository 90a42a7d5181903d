// The streams that are being captured: what they record, and which calls they forbid.
#pragma once

#include <map>
#include <string_view>
#include <thread>

#include "graph.hpp"
#include "personality.hpp"

namespace hipsim {

enum class CaptureMode : int { global, thread_local_only, relaxed };
enum class CaptureStatus : int { none, active, invalidated };

struct Capture {
    // Invalidates the capture, and throws.
    [[noreturn]] void refuse(Error error);

    Graph graph;
    CaptureMode mode;
    std::uint64_t id;
    std::thread::id thread = std::this_thread::get_id();
    bool is_invalid = false;
};

// Where in a capture an event was recorded.
struct CapturedPoint {
    // For a call that needs a real event.
    [[noreturn]] void refuse() const;

    std::weak_ptr<Capture> capture;  // expires when it ends
    std::size_t mark;
};

class Captures {
public:
    // The calling thread's.
    static CaptureMode& thread_mode();

    void begin(const Stream& stream, CaptureMode mode);
    // Ends the capture even if it throws because it has no graph to give.
    Graph end(const Stream& stream);
    // For streams that are destroyed.
    void forget(const Stream& stream);
    void forget_device(int device);
    // Null if the stream is not being captured.
    [[nodiscard]] const Capture* of(const Stream& stream) const;

    // These two need a stream that is being captured.
    void add_node(const Stream& stream, Work work);
    [[nodiscard]] CapturedPoint add_mark(const Stream& stream);
    // Any other stream thereby joins the capture.
    void add_wait(const Stream& stream, const CapturedPoint& point);

    // The functions below throw, and invalidate the captures that are in the way.

    // If `function` is unsafe beside a capture.
    void admit(std::string_view function, const Personality& hip, bool is_cuda);
    // If the stream, or one of the device's, is being captured.
    void admit_stream(const Stream& stream, Error error = Error::capture_unsupported);
    void admit_device(int device);
    // If of_a_blocking_stream().
    void admit_legacy_stream();

    // The legacy stream would then have to wait for work that is not queued.
    [[nodiscard]] bool of_a_blocking_stream() const;

private:
    struct Member {
        std::shared_ptr<Capture> capture;
        std::size_t lane;
    };

    Member& valid_member(const Stream& stream);
    void dissolve(const std::shared_ptr<Capture>& capture);
    template <class Conflicts>
    void refuse_if(Conflicts conflicts, Error error);

    std::map<std::shared_ptr<const Stream>, Member> members_;
    std::uint64_t last_id_ = 0;
};

}  // namespace hipsim
