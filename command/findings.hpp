// What the report says, whether as text or as a page.
#pragma once

#include "profile.hpp"

namespace lambdajit::command {

struct Finding {
  const char* topic;
  std::string text;
};

std::string headline(const Profile& profile);
std::string heading(const Profile& profile, const Site& site);
std::vector<Finding> findings(const Profile& profile, const Site& site);

}  // namespace lambdajit::command
