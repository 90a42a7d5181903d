// Reads a file that a user has named, and refuses whatever could keep the process waiting.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace gpu_tuned {

// A pipe can serve a command, but not a job, each of whose ranks reads the file for itself.
enum class Pipes : std::uint8_t { refused, read };

// The message is the cause, to follow "PATH: ".
struct UnreadableFile : std::runtime_error {
    using runtime_error::runtime_error;
};

// Throws UnreadableFile, also above `most_bytes`, so that an endless pipe ends too.
std::string read_file(const std::string& path, std::size_t most_bytes, Pipes pipes);

}  // namespace gpu_tuned
