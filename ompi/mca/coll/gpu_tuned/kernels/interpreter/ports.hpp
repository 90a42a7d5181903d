// The epoch with which a block connects its channel's links. Freestanding.
//
// To hear from a peer also shows that its last kernel has ended, and has left its FIFOs.
#pragma once

#include "kernels/in_kernel/inbox.hpp"
#include "kernels/interpreter/piece.hpp"

namespace gpu_tuned::kernels::in_kernel {

// 0 unless the rank has such a FIFO, and it is mapped.
GPU_TUNED_INLINE Address address_of_fifo(const CommArguments& comm, unsigned rank, unsigned fifo) {
    unsigned set = 0;
    while (set < fifo_sets && fifo >= first_fifo_of_set(set + 1)) {
        ++set;
    }
    const Address sets = peer_memory_of(comm, rank) + __builtin_offsetof(PeerMemory, fifos);
    const Address base = set < fifo_sets ? load<Address>(sets + set * sizeof(Address)) : 0;
    return base == 0 ? 0 : base + (fifo - first_fifo_of_set(set)) * fifo::bytes;
}

// By the whole block. A FIFO whose flags would pass 32 bits is emptied, and starts again from 1.
template <class Protocol>
GPU_TUNED_INLINE void open_recv_port(const Arguments& args, const PortCode& code) {
    const CommArguments& comm = args.comm;
    const unsigned number = args.first_fifo + code.fifo;
    const Address fifo = address_of_fifo(comm, comm.rank, number);
    const Address used = comm.state + __builtin_offsetof(State, flags) + number * sizeof(unsigned);
    unsigned flag = first_flag + load<unsigned>(used);
    if (Size{flag} + code.pieces > last_flag) {
        for (Size at = thread_in_block() * unit_bytes; at < fifo::bytes;
             at += block_size() * unit_bytes) {
            store(fifo + at, Unit{});
        }
        Protocol::is_for_uncached_memory ? drain_stores() : fence_system();
        flag = 1;
    }
    block_barrier();
    if (thread_in_block() == 0) {
        const Epoch epoch(comm, code.peer, 0);
        store(used, flag + code.pieces - first_flag);
        store(address_of_port(comm, code.target),
              Port{fifo, epoch.there() + inbox::credits + code.conn_index * sizeof(Size), flag,
                   epoch.flag()});
    }
    drain_stores();
}

// For each connection, the number of its FIFO and its first flag.
GPU_TUNED_INLINE void name_fifos_to(const Arguments& args, Entries ports, unsigned peer) {
    Unit offer{~0U, 0, ~0U, 0};
    for (unsigned index = 0; index < ports.count; ++index) {
        const auto code = entry_of<PortCode>(args, ports, index);
        if (code.peer == peer && code.target < first_send_conn) {
            const unsigned fifo = args.first_fifo + code.fifo;
            const unsigned flag = load<Port>(address_of_port(args.comm, code.target)).first_flag;
            offer = code.conn_index == 0 ? Unit{fifo, flag, offer[2], offer[3]}
                                         : Unit{offer[0], offer[1], fifo, flag};
        }
    }
    Epoch(args.comm, peer, 0).send(0, 0, offer);
}

// False if the wait was given up, or the peer has named no FIFO for the link.
GPU_TUNED_INLINE bool hear_from_peer_of(const CommArguments& comm, const PortCode& code) {
    const Epoch epoch(comm, code.peer, 0);
    Packet packet = epoch.look(0, 0);
    for (Spin spin; !packet.has_flag(epoch.flag()); packet = epoch.look(0, 0)) {
        if (spin.gives_up(comm)) {
            return false;
        }
    }
    if (code.target < first_send_conn) {
        return true;
    }
    const Unit offer = packet.unit();
    const bool is_first = code.conn_index == 0;
    const Address fifo = address_of_fifo(comm, code.peer, is_first ? offer[0] : offer[2]);
    if (fifo == 0) {
        Spin::stop_all_blocks(comm);
        return false;
    }
    store(address_of_port(comm, code.target),
          Port{fifo, epoch.here() + inbox::credits + code.conn_index * sizeof(Size),
               is_first ? offer[1] : offer[3], epoch.flag()});
    drain_stores();
    return true;
}

// By the whole block. False if the call was given up.
template <class Protocol>
GPU_TUNED_INLINE bool connect(const Arguments& args, Entries ports) {
    const CommArguments& comm = args.comm;
    unsigned peers = 0;
    for (unsigned index = 0; index < ports.count; ++index) {
        const auto code = entry_of<PortCode>(args, ports, index);
        peers |= 1U << code.peer;
        if (code.target < first_send_conn) {
            open_recv_port<Protocol>(args, code);
        }
    }
    block_barrier();
    for (unsigned left = peers; left != 0; left &= left - 1) {
        Epoch(comm, __builtin_ctz(left), 0).retire_old_flags();
        if (thread_in_block() == 0) {
            name_fifos_to(args, ports, __builtin_ctz(left));
        }
    }
    if (!Protocol::is_for_uncached_memory && comm.flushes) {
        fence_system();
    }
    bool has_failed = false;
    for (unsigned index = 0; thread_in_block() == 0 && index < ports.count && !has_failed;
         ++index) {
        has_failed = !hear_from_peer_of(comm, entry_of<PortCode>(args, ports, index));
    }
    has_failed = block_any(has_failed);
    for (unsigned left = peers; thread_in_block() == 0 && left != 0; left &= left - 1) {
        count_epochs(comm, __builtin_ctz(left), 1);
    }
    drain_stores();
    return !has_failed;
}

}  // namespace gpu_tuned::kernels::in_kernel
