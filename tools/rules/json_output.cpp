#include "rules/json_output.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "common/text.hpp"

namespace gpu_tuned {
namespace {

// Open MPI 5's mpirun reads long output in pieces, and joins an unfinished line to what it reads
// next, from either stream.
void wait_until_stderr_is_read() {
    struct stat file{};
    if (fstat(STDERR_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode)) {
        return;
    }
    constexpr int most_milliseconds = 1000;
    for (int waited = 0; waited < most_milliseconds; ++waited) {
        int unread = 0;
        if (ioctl(STDERR_FILENO, FIONREAD, &unread) != 0 || unread == 0) {
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

}  // namespace

void JsonOutput::tree(std::string_view key, const JsonValue& value) {
    using Kind = JsonValue::Kind;
    if (value.kind == Kind::object || value.kind == Kind::array) {
        const Nest nest = value.kind == Kind::object ? Nest::object : Nest::array;
        open(key, nest);
        for (const JsonValue& child : value.children) {
            if (nest == Nest::array || !child.key.empty()) {
                tree(child.key, child);
            }
        }
        close(nest);
    } else if (value.kind == Kind::null) {
        null(key);
    } else if (value.kind == Kind::string) {
        text(key, value.text);
    } else {
        // The parser also takes NaN and Infinity, which JSON does not have.
        literal(key,
                value.kind == Kind::number && !is_digit(value.text.back()) ? "null" : value.text);
    }
}

void JsonOutput::print() {
    wait_until_stderr_is_read();
    std::cout << finish();
}

}  // namespace gpu_tuned
