// Reads the bytes of a rule file, and refuses whatever could keep a job waiting.
#pragma once

#include <cstdint>
#include <string>

namespace gpu_tuned {

// A pipe can serve a command, but not a job, each of whose ranks reads the file for itself.
enum class Pipes : std::uint8_t { refused, read };

// Stops soon after max_file_bytes, so that an endless pipe ends too. Throws BrokenFile.
std::string content_of_rule_file(const std::string& path, Pipes pipes);

}  // namespace gpu_tuned
