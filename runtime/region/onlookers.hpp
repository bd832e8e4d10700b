// Who could see an array while calls wait.
#pragma once

namespace lambdajit::region {

// The plugin has placed fences in the function that starts here...
bool has_fences(const void* function);
// ...or that this return address lies in.
bool is_inside_fenced_code(const void* address);

// A debugger, or a handler for some signal, can look at any time.
bool may_be_looked_at();

bool has_system_allocator();

// Whether output to this `std::ostream` runs only libstdc++'s own code, and throws nothing.
bool is_plain_stream(const void* stream);

}  // namespace lambdajit::region
