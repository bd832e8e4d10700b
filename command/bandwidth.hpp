#pragma once

namespace lambdajit::command {

// Bytes per microsecond, read plus written, of a plain copy on this machine with the same footprint.
double copy_bandwidth(double footprint, int threads);

}  // namespace lambdajit::command
