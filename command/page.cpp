#include "page.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/LineIterator.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

#include "findings.hpp"

namespace lambdajit::command {
namespace {

constexpr const char* head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>LambdaJIT report</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 70em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
.rows { display: grid; grid-template-columns: minmax(0, 2fr) 3fr; gap: .3em 1em; align-items: center }
svg { width: 100%; height: 1.1em; background: #8882; fill: #3b78c4 }
svg.compiling { fill: #c9772b }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1em }
dt { opacity: .7; grid-column: 1 } dd { margin: 0 }
pre { background: #8882; padding: .6em; overflow-x: auto } mark { background: #3b78c444; color: inherit }
</style>
<h1>LambdaJIT report</h1>
)";

std::string escaped(llvm::StringRef text) {
  std::string result;
  llvm::raw_string_ostream stream(result);
  llvm::printHTMLEscaped(text, stream);
  return result;
}

// Both are shares of the width.
std::string bar(double left, double width) {
  return llvm::formatv(R"(<rect x="{0:P2}" width="{1:P2}" height="100%"/>)", left, std::max(width, 0.001));
}

void write_bars(llvm::raw_ostream& page, const Profile& profile, llvm::ArrayRef<const Site*> sites) {
  page << "<h2>Time</h2>\n<div class=\"rows\">\n";
  for (const auto [index, site] : llvm::enumerate(sites)) {
    page << "<a href=\"#site-" << index << "\">" << escaped(heading(profile, *site)) << "</a><svg>"
         << bar(0, site->time > 0 ? site->time / sites.front()->time : 0) << "</svg>\n";
  }
  page << "</div>\n";
}

void write_timeline(llvm::raw_ostream& page, const Profile& profile, llvm::ArrayRef<const Site*> sites) {
  std::vector<std::pair<std::string, const Timeline*>> rows;
  for (const Site* site : sites) rows.emplace_back(site->place, &site->timeline);
  if (profile.compiling.count != 0) rows.emplace_back("compiling", &profile.compiling.timeline);
  double first = std::numeric_limits<double>::max(), last = 0;
  for (const auto& [name, timeline] : rows) {
    for (const auto [start, end] : timeline->stretches()) {
      first = std::min(first, start);
      last = std::max(last, end);
    }
  }
  if (last <= first) return;
  page << llvm::formatv("<h2>Timeline, over {0:F1} ms</h2>\n<div class=\"rows\">\n", (last - first) / 1000);
  for (const auto& [name, timeline] : rows) {
    page << "<span>" << escaped(name) << "</span>"
         << (timeline == &profile.compiling.timeline ? "<svg class=\"compiling\">" : "<svg>");
    for (const auto [start, end] : timeline->stretches())
      page << bar((start - first) / (last - first), (end - start) / (last - first));
    page << "</svg>\n";
  }
  page << "</div>\n";
}

// A trace may come from elsewhere, and a page be passed on, so only what looks like source is quoted.
void write_source(llvm::raw_ostream& page, llvm::StringRef call) {
  constexpr std::int64_t before = 1, after = 4;
  const auto [path, digits] = call.rsplit(':');
  std::int64_t line = 0;
  if (!llvm::to_integer(digits, line, 10) || !llvm::sys::fs::is_regular_file(path) ||
      !llvm::is_contained({".c", ".cc", ".cpp", ".cxx", ".c++", ".cppm", ".cu", ".h", ".hh", ".hpp", ".hxx",
                           ".inl", ".ipp", ".tpp"},
                          llvm::sys::path::extension(path).lower()))
    return;
  const auto file = llvm::MemoryBuffer::getFile(path);
  if (!file) return;
  page << "<pre>";
  for (llvm::line_iterator text(**file, /*SkipBlanks=*/false);
       !text.is_at_end() && text.line_number() - after <= line; ++text) {
    if (text.line_number() + before < line) continue;
    const std::string shown = llvm::formatv("{0,5}  {1}", text.line_number(), escaped(*text));
    page << (text.line_number() == line ? "<mark>" + shown + "</mark>" : shown) << "\n";
  }
  page << "</pre>\n";
}

}  // namespace

llvm::Error write_page(const std::string& path, const Profile& profile, llvm::ArrayRef<const Site*> sites) {
  return llvm::writeToOutput(path, [&](llvm::raw_ostream& page) {
    page << head << "<p>" << headline(profile) << "</p>\n";
    write_bars(page, profile, sites);
    write_timeline(page, profile, sites);
    for (const auto [index, site] : llvm::enumerate(sites)) {
      page << "<h3 id=\"site-" << index << "\">" << escaped(heading(profile, *site)) << "</h3>\n";
      write_source(page, site->call);
      page << "<dl>\n";
      for (const auto& [topic, text] : findings(profile, *site))
        page << "<dt>" << topic << "</dt><dd>" << escaped(text) << "</dd>\n";
      page << "</dl>\n";
    }
    return llvm::Error::success();
  });
}

}  // namespace lambdajit::command
