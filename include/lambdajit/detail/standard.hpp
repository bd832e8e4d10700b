// What the algorithms need of <iterator> and <memory>. Those of libstdc++ also declare `time`, `read` and
// other global names, which a program under `--stdpar=all` may have for its own. Its <vector> has enough.
#pragma once

#include <vector>

#ifndef __GLIBCXX__
#include <iterator>
#include <memory>
#endif
