// The constants of the simulated machine: nodes on 100 Gb/s InfiniBand, one NIC each.
#pragma once

#include <cstddef>

namespace gpu_tuned::scaling::model {

// A two-level fat tree of full bisection. A message crosses two links under one leaf switch and
// four otherwise. Each link carries its bandwidth both ways.
inline constexpr unsigned nodes_per_switch = 16;
inline constexpr double link_bandwidth = 12.5e9;  // bytes a second
inline constexpr double link_latency = 0.4e-6;    // seconds

// Within a node, one core copies a message, and all messages share the memory system.
inline constexpr double copy_bandwidth = 12.5e9;
inline constexpr double memory_bandwidth = 100e9;
inline constexpr double memory_latency = 0.1e-6;

// What a rank's core spends to send a message, and again to receive an eager one.
inline constexpr double overhead = 0.2e-6;
// A shorter message leaves at once. Any other waits for its receive.
inline constexpr std::size_t eager_bytes = 16 << 10;

// With device buffers, what a rank waits for the GPU in each turn in which it moves pieces: a
// launch, an event, and the poll that finds it complete. It is an estimate.
inline constexpr double gpu_turn = 8e-6;

}  // namespace gpu_tuned::scaling::model
