// Layers the settings: a thread's scopes over `configure`, and that over the environment.
#pragma once

#include "runtime/model/settings.hpp"

namespace lambdajit {

// What applies to a call made now on this thread. Takes no lock unless something has changed.
const Settings& current_settings();

// See `lambdajit_watches_trivial_calls`. It reads no setting, as that would allocate.
bool watches_trivial_calls();

// These give an error message, or null.
const char* configure_process(const SettingTexts& texts);
const char* enter_scope(const SettingTexts& texts);
void leave_scope();

class Scope;
const Scope* current_scope();

// Lets a worker thread see the scope of the call that it works for.
class BorrowedScope {
 public:
  explicit BorrowedScope(const Scope* scope);
  ~BorrowedScope();
  BorrowedScope(const BorrowedScope&) = delete;
  BorrowedScope& operator=(const BorrowedScope&) = delete;

 private:
  const Scope* own_;
};

}  // namespace lambdajit
