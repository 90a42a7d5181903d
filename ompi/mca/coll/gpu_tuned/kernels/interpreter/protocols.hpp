// How a piece crosses a link. Freestanding. Each protocol has:
//
//   has_begun(recv_conn)  Whether the sender has started on the piece. A sender starts only when it
//                         can finish, so the rest is safe to wait for.
//   move(piece)           This thread's share of the piece. False if it gave a wait up.
//   post(send_conn)       Run by one thread, after the barrier that follows move().
#pragma once

#include "kernels/in_kernel/spin.hpp"
#include "kernels/interpreter/reduce_piece.hpp"

namespace gpu_tuned::kernels::in_kernel {

// Four bytes and a flag in each word. Assumes only that an aligned store of 8 bytes is indivisible.
struct Ll {
    static constexpr bool is_for_uncached_memory = false;

    GPU_TUNED_INLINE static Size word_of(const Operand& link, Size at, Size word) {
        return fifo::ll_slots + 2 * (link.slot() * fifo::ll_piece_bytes + at) + word * sizeof(Size);
    }

    GPU_TUNED_INLINE static bool has_begun(const Operand& recv_conn) {
        return load_relaxed(recv_conn.data + word_of(recv_conn, 0, 0)) >> 32 == recv_conn.flag;
    }

    GPU_TUNED_INLINE static bool read(const Arguments& args, const Operand& source, unsigned at,
                                      unsigned bytes, Unit& unit) {
        if (!source.is_link()) {
            unit = load_unit(source.data + at, bytes);
            return true;
        }
        for (Spin spin;;) {
            bool whole = true;
            for (unsigned i = 0; i < words_per_unit; ++i) {
                const Size word = load_relaxed(source.data + word_of(source, at, i));
                unit[i] = static_cast<unsigned>(word);
                whole &= word >> 32 == source.flag;
            }
            if (whole || spin.gives_up(args.comm)) {
                return whole;
            }
        }
    }

    GPU_TUNED_INLINE static void write(const Operand& destination, unsigned at, unsigned bytes,
                                       const Unit& unit) {
        if (!destination.is_link()) {
            return store_unit(destination.data + at, bytes, unit);
        }
        for (unsigned i = 0; i < words_per_unit; ++i) {
            store_relaxed(destination.data + word_of(destination, at, i),
                          Size{destination.flag} << 32 | unit[i]);
        }
    }

    GPU_TUNED_INLINE static bool move(const Piece& piece) {
        for (unsigned at = thread_in_block() * unit_bytes; at < piece.bytes();
             at += block_size() * unit_bytes) {
            if (!reduce_units<Ll, 1>(piece, at, 0)) {
                return false;
            }
        }
        if (piece.args.comm.flushes) {
            fence_system();
        }
        return true;
    }

    GPU_TUNED_INLINE static void post(const Operand& /*send_conn*/) {}
};

// Slots of bare payload, in *lines*: the 128 bytes that one thread moves. A line's units are spread
// over a tile, so that neighbouring threads touch neighbouring bytes.
struct Lines {
    static constexpr unsigned per_tile = threads_per_block;
    static constexpr unsigned spacing = per_tile * unit_bytes;
    static constexpr unsigned tile_bytes = per_tile * fifo::line_bytes;

    GPU_TUNED_INLINE static unsigned start_of(unsigned line) {
        return line / per_tile * tile_bytes + line % per_tile * unsigned{unit_bytes};
    }

    GPU_TUNED_INLINE static Address payload_of(const Operand& operand) {
        return operand.is_link()
                   ? operand.data + fifo::plain_slots + operand.slot() * fifo::simple_piece_bytes
                   : operand.data;
    }

    GPU_TUNED_INLINE static bool read(const Arguments& /*args*/, const Operand& source, unsigned at,
                                      unsigned bytes, Unit& unit) {
        unit = load_unit(payload_of(source) + at, bytes);
        return true;
    }

    GPU_TUNED_INLINE static void write(const Operand& destination, unsigned at, unsigned bytes,
                                       const Unit& unit) {
        store_unit(payload_of(destination) + at, bytes, unit);
    }

    GPU_TUNED_INLINE static void reduce(const Piece& piece, unsigned line) {
        constexpr unsigned in_flight = 4;
        const unsigned tile_end = (line / per_tile + 1) * tile_bytes;
        const unsigned end = tile_end < piece.bytes() ? tile_end : piece.bytes();
        unsigned at = start_of(line);
        for (; at + (in_flight - 1) * spacing + unit_bytes <= end; at += in_flight * spacing) {
            reduce_units<Lines, in_flight>(piece, at, spacing);
        }
        for (; at < end; at += spacing) {
            reduce_units<Lines, 1>(piece, at, 0);
        }
    }
};

// A flag for each line, released by the thread that wrote the line. So it does not assume that 128
// bytes arrive at once, which holds only for some GPUs and links.
struct Ll128 {
    static constexpr bool is_for_uncached_memory = false;

    GPU_TUNED_INLINE static Size flag_of(const Operand& link, Size line) {
        return fifo::line_flags + (link.slot() * fifo::line_flags_per_slot + line) * sizeof(Size);
    }

    GPU_TUNED_INLINE static bool has_begun(const Operand& recv_conn) {
        return load_relaxed(recv_conn.data + flag_of(recv_conn, 0)) == recv_conn.flag;
    }

    GPU_TUNED_INLINE static bool await(const Piece& piece, unsigned line) {
        Spin spin;
        for (unsigned index = 0; index < piece.step.sources;) {
            const Operand source = piece.operand(index);
            if (!source.is_link() ||
                load_acquire(source.data + flag_of(source, line)) == source.flag) {
                ++index;
            } else if (spin.gives_up(piece.args.comm)) {
                return false;
            }
        }
        return true;
    }

    GPU_TUNED_INLINE static bool move(const Piece& piece) {
        for (unsigned line = thread_in_block(); Lines::start_of(line) < piece.bytes();
             line += block_size()) {
            if (!await(piece, line)) {
                return false;
            }
            Lines::reduce(piece, line);
            for (unsigned index = piece.step.sources; index < piece.step.operands.count; ++index) {
                if (const Operand destination = piece.operand(index); destination.is_link()) {
                    store_release(destination.data + flag_of(destination, line), destination.flag);
                }
            }
        }
        return true;
    }

    GPU_TUNED_INLINE static void post(const Operand& /*send_conn*/) {}
};

enum class Release : unsigned char {
    system,
    // Leaves out the write-back of the L2 cache, so the FIFO must be uncached.
    cheap,
};

// One flag for the whole piece.
template <Release release>
struct Simple {
    static constexpr bool is_for_uncached_memory = release == Release::cheap;

    // An acquire invalidates caches, so it waits until it is sure to succeed.
    GPU_TUNED_INLINE static bool has_begun(const Operand& recv_conn) {
        const Address posted = recv_conn.data + fifo::posted;
        return load_relaxed(posted) >= recv_conn.flag && load_acquire(posted) >= recv_conn.flag;
    }

    GPU_TUNED_INLINE static bool move(const Piece& piece) {
        for (unsigned line = thread_in_block(); Lines::start_of(line) < piece.bytes();
             line += block_size()) {
            Lines::reduce(piece, line);
        }
        drain_stores();  // What the posting thread does covers its own wavefront only.
        return true;
    }

    GPU_TUNED_INLINE static void post(const Operand& send_conn) {
        if constexpr (release == Release::cheap) {
            store_relaxed(send_conn.data + fifo::posted, send_conn.flag);
        } else {
            store_release(send_conn.data + fifo::posted, send_conn.flag);
        }
    }
};

}  // namespace gpu_tuned::kernels::in_kernel
