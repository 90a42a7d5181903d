#include "host_engine/view_copy.hpp"

#include <algorithm>

namespace gpu_tuned {

void ViewCopy::begin(Position to, Position from, std::size_t bytes) {
    to_ = to;
    from_ = from;
    left_ = bytes;
}

bool ViewCopy::advance(LaunchBatch& batch) try {
    while (left_ > 0) {
        if (under_way_ == 0) {
            const BufferView::Span from = from_.view->at(from_.offset);
            const BufferView::Span to = to_.view->at(to_.offset);
            under_way_ = transfer_.begin({&from.place, 1}, {&to.place, 1},
                                         std::min({from.bytes, to.bytes, left_}), no_reducer_,
                                         batch, nullptr);
        }
        if (under_way_ == 0 || !transfer_.advance()) {
            return false;
        }
        to_.offset += under_way_;
        from_.offset += under_way_;
        left_ -= std::exchange(under_way_, 0);
    }
    return true;
} catch (...) {
    batch.abandon();  // or the GPU would go on using the buffers
    forget();
    throw;
}

void ViewCopy::forget() {
    transfer_ = {};
    left_ = under_way_ = 0;
}

bool advance_alone(ViewCopy& copy, LaunchBatch& batch) try {
    batch.begin_turn();
    const bool is_done = copy.advance(batch);
    batch.end_turn();
    return is_done;
} catch (...) {
    batch.abandon();
    copy.forget();
    throw;
}

}  // namespace gpu_tuned
