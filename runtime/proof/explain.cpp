// Puts an obstacle into the user's terms: elements, and the names of captures.
#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>

#include "runtime/base/demangle.hpp"
#include "runtime/proof/remedy.hpp"

namespace lambdajit {
namespace {

std::string quoted(const Summary& summary, std::uint32_t name) {
  const std::string text = summary.text(name);
  return text.empty() ? "a pointer" : "`" + text + "`";
}

// A function that its object does not export is named as addr2line wants it.
std::string explain_effect(const Summary& summary, const Obstacle& obstacle) {
  Dl_info found{};
  if (dladdr(reinterpret_cast<const void*>(obstacle.callee), &found) == 0)
    return summary.text(summary.effects[obstacle.first].text);
  const std::string name =
      reinterpret_cast<std::uintptr_t>(found.dli_saddr) == obstacle.callee
          ? readable_name(found.dli_sname)
          : std::string(found.dli_fname) + "+0x" +
                llvm::utohexstr(obstacle.callee - reinterpret_cast<std::uintptr_t>(found.dli_fbase), true);
  return "calls `" + name + "` through a pointer, whose effects are unknown";
}

std::string explain_unknown_address(const Summary& summary, const Obstacle& obstacle) {
  const Access& access = summary.accesses[obstacle.first];
  const std::string verb = access.writes() ? "writes" : "reads";
  return access.base == absent ? "an element " + verb + " through a pointer that it finds in the data"
                               : "an element " + verb + " through " + quoted(summary, access.name) +
                                     " at an index with no known bound";
}

std::string explain_overlap(const Summary& summary, const Obstacle& obstacle) {
  const Access& write = summary.accesses[obstacle.first];
  const Access& other = summary.accesses[obstacle.second];
  const std::string name = quoted(summary, write.name);
  const std::string through =
      ", through " + name + (write.name == other.name ? "" : " and " + quoted(summary, other.name));
  const std::string verb = other.writes() ? "writes" : "reads";

  if (summary.nodes[write.address].uniform && write.address == other.address) {
    return "every element updates " + (summary.text(write.name).empty() ? "the same variable" : name) +
           (write.is_floating ? ", and floating-point rounding depends on the order"
                              : ", in a way that may depend on the order");
  }
  if (write.depends_on_data || other.depends_on_data)
    return "an element may write what another " + verb + through + ", at an index that comes from the data";
  if (obstacle.distance == 0) return "an element may write what another " + verb + through;
  return "element i writes what element i" + std::string(obstacle.distance > 0 ? "+" : "") +
         std::to_string(obstacle.distance) + " " + verb + through;
}

}  // namespace

std::string explain(const Summary& summary, const Obstacle& obstacle) {
  switch (obstacle.kind) {
    case Obstacle::none: return "the elements are proven independent";
    case Obstacle::effect: return "an element " + explain_effect(summary, obstacle);
    case Obstacle::unreadable:
      return "an element could follow a pointer to " + quoted(summary, summary.slots[obstacle.first].name) +
             ", which is not readable memory";
    case Obstacle::unknown_address: return explain_unknown_address(summary, obstacle);
    case Obstacle::writes_slot:
      return "an element may write, through " + quoted(summary, summary.accesses[obstacle.first].name) +
             ", what every element reads through " + quoted(summary, summary.slots[obstacle.second].name);
    case Obstacle::overlap: return explain_overlap(summary, obstacle);
    case Obstacle::callable_writes:
      return "the callable writes " + quoted(summary, summary.accesses[obstacle.first].name) +
             ", which would show how often and in what order it is called";
    case Obstacle::not_associative: return "the operator is not one associative operation on integers";
    case Obstacle::no_key: return "the comparator is not seen to be a strict weak order";
    case Obstacle::no_equivalence: return "the predicate is not seen to test fields for equality";
    case Obstacle::ties: return "the order of elements that tie would differ from std::sort's";
    case Obstacle::compares_ahead:
      return "the comparator could fail on elements that the library never compares";
    case Obstacle::mapped_twice:
      return "an element writes, through " + quoted(summary, summary.accesses[obstacle.first].name) +
             ", memory that the call also reaches at another address";
    case Obstacle::guarded_file:
      return quoted(summary, summary.accesses[obstacle.first].name) +
             " lies in a mapped file, and the program handles SIGBUS or SIGSEGV";
    case Obstacle::sets_errno: return "an element after the first match could set `errno`";
    case Obstacle::may_trap:
      return "an element after the first match could abort, trap in a division or never end";
    case Obstacle::reads_ahead:
      return "an element after the first match could read through " +
             quoted(summary, summary.accesses[obstacle.first].name) + " where nothing is";
  }
  return {};
}

std::string explain_remedy(const Summary& summary, const Remedy& remedy) {
  if (remedy.kind == RemedyKind::tie_check) return "a sorted copy shows that elements which tie are the same";
  if (remedy.kind == RemedyKind::owner_check)
    return "a pass over the pointers shows that the elements share nothing that is written";
  std::vector<std::string> parts;
  for (const auto [note, target] : llvm::zip(summary.journal.notes, remedy.targets)) {
    if (target.way == Remedy::apart) continue;
    const std::string name =
        note.kind != Note::append ? quoted(summary, summary.accesses[note.access].name) : "";
    const std::string part = target.way == Remedy::appended ? "what the elements append is collected in order"
                             : target.way == Remedy::table
                                 ? "each thread has its own table for " + name
                                 : "the writes to " + name + " are applied in order";
    if (!llvm::is_contained(parts, part)) parts.push_back(part);
  }
  if (remedy.kind == RemedyKind::journal_ahead) {
    parts.emplace_back("elements take effect only once no earlier one has thrown or called out");
  } else if (summary.journal.can_stop(false)) {
    parts.emplace_back("each read through a pointer is checked against what the call writes");
  }
  return parts.empty() ? "the elements use different fields" : llvm::join(parts, ", and ");
}

}  // namespace lambdajit
