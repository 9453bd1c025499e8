// A document as one HTML file that fetches nothing.
#include "document.hpp"
#include "page_assets.hpp"
#include "words.hpp"

namespace tickline::command {
namespace {

using role = table_column::role;

const char* class_of(tone mood) {
  constexpr const char* classes[] = {"plain", "good", "bad", "unsure"};
  return classes[static_cast<size_t>(mood)];
}

std::string html_cell(const table& source, const table_column& described, size_t row) {
  const cell value = described.cell_at(row);
  const std::string shown = html_text(value.shown);
  if (described.has_bars && !value.stored.empty())
    return "<td class=bar style=--size:" + value.stored + "% data-value=" + value.stored + '>' + shown;
  if (described.kind == role::figure)
    return (value.is_text || value.stored.empty() ? "<td>" : "<td data-value=" + value.stored + '>') + shown;
  const size_t indent = described.kind == role::name ? smaller(source.depth_at(row), 40U) : 0;
  return (shown.size() > 60 ? "<td class=words title=\"" + shown + "\">" : "<td class=words>") +
         std::string(4 * indent, ' ') + shown;
}

/// A tree can't be sorted.
std::string as_html(const table& source) {
  if (source.row_count == 0) return {};
  bool is_flat = true;
  for (size_t row = 0; row < source.row_count; ++row) is_flat = is_flat && source.depth_at(row) == 0;
  std::string made = "<h2>" + html_text(source.title) + "</h2>\n<div class=rows><table><thead><tr>";
  for (const table_column& each : source.columns) {
    made += each.kind == role::figure ? "<th>" : "<th class=words>";
    made += is_flat ? "<button>" + html_text(each.heading) + "</button>" : html_text(each.heading);
  }
  made += "<tbody>";
  for (size_t row = 0; row < source.row_count; ++row) {
    tone mood = tone::plain;
    for (const table_column& each : source.columns) mood = std::max(mood, each.cell_at(row).mood);
    made += mood != tone::plain ? "<tr class=" + std::string(class_of(mood)) + '>' : "<tr>";
    for (const table_column& each : source.columns) made += html_cell(source, each, row);
    made += "</tr>\n";
  }
  made += "</table></div>\n";
  return source.left_out != 0 ? made + "<p>and " + counted(source.left_out, "more row") + "</p>\n" : made;
}

}  // namespace

std::string html_text(std::string_view words) {
  std::string made;
  for (const char letter : printable(words)) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    made += special ? "&#" + std::to_string(letter) + ';' : std::string(1, letter);
  }
  return made;
}

std::string as_html(const document& source) {
  const std::string title = html_text(source.title);
  std::string made =
      "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content=\"width=device-width\">\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; "
      "script-src 'unsafe-inline'; img-src data:\">\n<link rel=icon href=\"data:,\"><title>" +
      title + "</title>\n<style>" + page_style + "</style>\n<h1>" + title + "</h1>\n";
  if (!source.headline.empty())
    made += "<p class=\"verdict " + std::string(class_of(source.mood)) + "\">" + html_text(source.headline) + "</p>\n";
  for (const std::string& warning : source.warnings)
    made += "<p class=warning>Warning: " + html_text(warning) + ".</p>\n";
  for (const std::string& sentence : source.opening) made += "<p>" + html_text(sentence) + "</p>\n";
  made += source.html_opening + "<input type=search placeholder=\"Search the rows\" aria-label=\"Search the rows\">\n";
  for (size_t index = 0; index < source.tables.size(); ++index) {
    made += as_html(for_people(source.tables[index]));
    if (index + 1 == source.tables_before_figures) made += source.html_figures;
  }
  for (const std::string& sentence : source.closing) made += "<p>" + html_text(sentence) + "</p>\n";
  return made + "<script>" + page_script + "</script>\n";
}

}  // namespace tickline::command
