#include "runtime/schedule/last_decision.hpp"

#include <pthread.h>

#include "runtime/model/scope.hpp"

namespace lambdajit {
namespace {

struct Record {
  decision made;
  lambdajit_decision view;
};

// A `thread_local` would be destroyed before the program's static destructors, which may make calls too.
pthread_key_t record_key() {
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    pthread_key_create(&created, [](void* record) { delete static_cast<Record*>(record); });
    return created;
  }();
  return key;
}

Record* own_record() { return static_cast<Record*>(pthread_getspecific(record_key())); }

}  // namespace

void remember(decision made) {
  if (own_record() == nullptr) pthread_setspecific(record_key(), new Record);
  Record& record = *own_record();
  const decision& kept = record.made = std::move(made);
  record.view = {kept.site.c_str(), kept.lambda.c_str(),           kept.reason.c_str(), kept.elements,
                 kept.time.count(), static_cast<int>(kept.device), kept.threads,        kept.jit,
                 kept.built,        kept.details.c_str()};
}

}  // namespace lambdajit

const char* lambdajit_last_decision(const lambdajit_decision** result) {
  const lambdajit::Settings& settings = lambdajit::current_settings();
  if (settings.error != nullptr) return settings.error;
  if (!settings.record) return "last_decision needs the option `record`, or LAMBDAJIT_RECORD=1";
  const lambdajit::Record* record = lambdajit::own_record();
  *result = record != nullptr ? &record->view : nullptr;
  return nullptr;
}
