// State that belongs to the whole process, and what becomes of it in a forked child.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

namespace lambdajit {

// Guards all that a warm call does not need. Never held while user code runs or the compiler works.
std::mutex& runtime_mutex();

// Held by the compiler thread during a job, so that a fork finds LLVM between jobs. Taken first.
std::timed_mutex& compiler_mutex();
extern constinit std::atomic<bool> is_loading_compiler;
// False in a child that was forked while a job ran.
bool can_compile();

// Goes up by one in each forked child, where the parent's threads and GPU are gone.
unsigned fork_generation();

// A copy that lives as long as the process, for a message that crosses the C boundary.
const char* intern(const std::string& text);

}  // namespace lambdajit
