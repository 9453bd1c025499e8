#include "document.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <system_error>
#include <tickline/output/csv_text.hpp>
#include <tickline/output/json_list.hpp>

#include "input.hpp"
#include "messages.hpp"
#include "words.hpp"

namespace tickline::command {
namespace {

using role = table_column::role;

constexpr uint32_t indent_limit = 40;

/// From U+3000 on, nearly every character takes two places on a terminal.
size_t width_of(char byte) {
  const auto value = static_cast<uint8_t>(byte);
  return value >= 0xE3 ? 2 : ((value & 0xC0U) != 0x80 ? 1 : 0);
}

size_t width_of(std::string_view words) {
  size_t width = 0;
  for (const char byte : words) width += width_of(byte);
  return width;
}

/// Both ends stay, since long names tend to differ at either.
std::string cut_to(const std::string& words, size_t width) {
  if (width_of(words) <= width) return words;
  size_t head = 0;
  size_t used = 1;
  while (used + width_of(words[head]) <= width - width / 3) used += width_of(words[head++]);
  size_t tail = words.size();
  while (used + width_of(words[tail - 1]) <= width) used += width_of(words[--tail]);
  while (tail < words.size() && width_of(words[tail]) == 0) ++tail;
  return words.substr(0, head) + "\xE2\x80\xA6" + words.substr(tail);
}

std::string wrapped(const std::string& sentence, size_t width) {
  std::string lines;
  size_t used = 0;
  for (size_t begin = 0, end = 0; begin < sentence.size(); begin = end + 1) {
    end = smaller(sentence.find(' ', begin), sentence.size());
    const std::string word =
        cut_to(printable(std::string_view(sentence).substr(begin, end - begin)), width > 10 ? width - 2 : SIZE_MAX);
    const bool breaks = width != 0 && used != 0 && used + 1 + width_of(word) > width;
    lines += begin == 0 ? "" : (breaks ? "\n  " : " ");
    used = (breaks ? 2 : used + (begin != 0 ? 1 : 0)) + width_of(word);
    lines += word;
  }
  return lines + '\n';
}

std::string coloured(const std::string& words, tone mood) {
  constexpr const char* codes[] = {"\x1b[1m", "\x1b[1;32m", "\x1b[1;31m", "\x1b[1;33m"};
  return codes[static_cast<size_t>(mood)] + words + "\x1b[0m";
}

struct text_column {
  const table_column* source;
  std::vector<std::string> lines;
  size_t width;
};

/// Drops the columns that are least needed, and then cuts text.
void fit(std::vector<text_column>& columns, size_t width) {
  constexpr size_t enough_for_words = 30;
  constexpr size_t least_for_words = 8;
  const auto width_with = [&](size_t words_limit) {
    size_t sum = 0;
    for (const text_column& each : columns)
      sum += 2 + (each.source->kind == role::figure ? each.width : smaller(each.width, words_limit));
    return sum;
  };
  while (width_with(enough_for_words) > width) {
    const auto least = std::max_element(columns.begin(), columns.end(), [](const auto& left, const auto& right) {
      return left.source->need < right.source->need;
    });
    if (least->source->need == 0) break;
    columns.erase(least);
  }
  size_t words_limit = smaller<size_t>(width, 10000);
  while (words_limit > least_for_words && width_with(words_limit) > width) --words_limit;
  for (text_column& each : columns) {
    if (each.source->kind == role::figure) continue;
    each.width = smaller(each.width, larger(words_limit, least_for_words));
    for (std::string& line : each.lines) line = cut_to(line, each.width);
  }
}

text_column text_of(const table& source, const table_column& described, uint32_t deepest) {
  text_column made{&described, {printable(described.heading)}, 0};
  for (size_t row = 0; row < source.row_count; ++row) {
    const size_t indent = described.kind == role::name ? 2 * smaller(source.depth_at(row), deepest) : 0;
    made.lines.push_back(std::string(indent, ' ') + printable(described.cell_at(row).shown));
  }
  for (const std::string& line : made.lines) made.width = larger(made.width, width_of(line));
  return made;
}

std::string as_text(const table& source, size_t width, bool in_colour) {
  constexpr size_t padding_limit = 72;  // One long name must not push every row's figures out of sight.
  std::vector<text_column> columns;
  for (const table_column& each : source.columns)
    columns.push_back(text_of(
        source, each, width != 0 ? static_cast<uint32_t>(smaller<size_t>(width / 10, indent_limit)) : indent_limit));
  if (width != 0) fit(columns, width);
  std::string lines = wrapped(source.title, width);
  for (size_t line = 0; line <= source.row_count; ++line) {
    for (const text_column& each : columns) {
      const size_t padded = width != 0 ? each.width : smaller(each.width, padding_limit);
      const std::string padding(padded - smaller(padded, width_of(each.lines[line])), ' ');
      const tone mood = in_colour && line != 0 ? each.source->cell_at(line - 1).mood : tone::plain;
      const std::string shown = mood != tone::plain ? coloured(each.lines[line], mood) : each.lines[line];
      lines.append("  ").append(each.source->kind == role::figure ? padding + shown : shown + padding);
    }
    lines.erase(lines.find_last_not_of(' ') + 1) += '\n';
  }
  if (source.left_out != 0) lines += "  and " + counted(source.left_out, "more row") + '\n';
  return lines + '\n';
}

/// An entity is text to every dialect, in a table too. But a pull request looks for "@user", "#12" and addresses in the
/// decoded text, so a space of no width breaks those up.
std::string markdown_text(std::string_view words) {
  std::string made;
  for (const char letter : printable(words)) {
    const bool special = std::string_view("\\`*_[]<>|&~$@#:").find(letter) != std::string_view::npos;
    const bool links = letter == '@' || letter == '#' ||
                       (letter == '.' && made.size() >= 3 && made.compare(made.size() - 3, 3, "www") == 0);
    made += special ? "&#" + std::to_string(letter) + ';' : std::string(1, letter);
    if (links) made += "&#8203;";
  }
  return made;
}

/// In a code span, no name becomes a link or a mention.
std::string markdown_code(std::string_view words) {
  if (words.empty()) return {};
  const std::string shown = printable(words);
  if (shown.find_first_of("`|\\") != std::string::npos) return "<code>" + markdown_text(words) + "</code>";
  return '`' + shown + '`';
}

std::string as_markdown(const table& source) {
  std::string lines = "### " + markdown_text(source.title) + "\n\n|";
  for (const table_column& each : source.columns) lines += ' ' + markdown_text(each.heading) + " |";
  lines += "\n|";
  for (const table_column& each : source.columns) lines += each.kind == role::figure ? "--:|" : "---|";
  for (size_t row = 0; row < source.row_count; ++row) {
    lines += "\n|";
    for (const table_column& each : source.columns) {
      const std::string shown = each.cell_at(row).shown;
      lines += ' ';
      for (uint32_t level = each.kind == role::name ? smaller(source.depth_at(row), indent_limit) : 0; level > 0;
           --level)
        lines += "&emsp;";
      lines += (each.kind == role::figure ? shown : markdown_code(shown)) + " |";
    }
  }
  return lines + (source.left_out != 0 ? "\n\nand " + counted(source.left_out, "more row") : "") + "\n\n";
}

std::string csv_text(const std::string& words) {
  std::string made(plain_text_limit(words.size()), '\0');
  made.resize(static_cast<size_t>(write_csv_cell(made.data(), words) - made.data()));
  return made;
}

std::string json_members(const table& source, size_t row) {
  std::string members;
  for (const table_column& each : source.columns) {
    const cell value = each.cell_at(row);
    if (value.stored.empty() && !value.is_text) continue;
    members.append(members.empty() ? "" : ",").append(json_list::quoted(each.key)) += ':';
    members += value.is_text ? json_list::quoted(value.stored) : value.stored;
  }
  return members;
}

std::string as_json(const table& source) {
  std::string made = json_list::quoted(source.key) + ":[";
  bool first = true;
  for (size_t row = 0; row < source.row_count; ++row) {
    const bool opens = source.has_stages && source.depth_at(row) == 0;
    made += row == 0 ? "" : (opens ? "]}," : (first ? "" : ","));
    made.append("\n{").append(json_members(source, row)).append(opens ? ",\"stages\":[" : "}");
    first = opens;
  }
  return made + (source.has_stages && source.row_count != 0 ? "]}]" : "]");
}

}  // namespace

cell cell::of(uint64_t value, unit measure) {
  if (value == report_row::absent) return {};
  if (value == report_row::unavailable) return of_text("unavailable");
  char letters[json_number_limit];
  const bool has_decimals = measure == unit::thousandths;
  return {{letters, write_rounded(letters, value, measure)},
          decimal(value, has_decimals ? 3 : 0),
          !has_decimals && value > exact_integer_limit};
}

cell cell::of_function(const std::string& name) {
  constexpr size_t whole_limit = 60;
  std::string brief;
  int depth = 0;
  for (const char letter : name) {
    if (depth == 0) brief += letter == '<' ? "<...>" : std::string(1, letter);
    depth += (letter == '<' ? 1 : 0) - (letter == '>' && depth != 0 ? 1 : 0);
  }
  // The brackets of a name such as operator<< don't pair up.
  return {name.size() > whole_limit && depth == 0 ? brief : name, name, !name.empty()};
}

cell cell::of_percent(double percent, bool with_sign) {
  if (!(std::abs(percent) < 1e12)) return {};
  const std::string sign = percent <= -0.05 ? "-" : "";
  const auto digits = [&](double scale) { return static_cast<uint64_t>(std::llround(std::abs(percent) * scale)); };
  return {(with_sign && percent >= 0.05 ? "+" : sign) + decimal(digits(10), 1) + '%',
          (percent <= -0.0005 ? "-" : "") + decimal(digits(1000), 3)};
}

std::string printable(std::string_view words) {
  std::string made(plain_text_limit(words.size()), '\0');
  made.resize(static_cast<size_t>(write_printable(made.data(), words) - made.data()));
  return made;
}

std::string json_strings(const std::vector<std::string>& all) {
  json_list list;
  for (const std::string& each : all) list.add(each);
  return list.array();
}

table for_people(const table& source) {
  table made = source;
  made.columns.clear();
  std::vector<std::string> constants;
  for (const table_column& each : source.columns) {
    const std::string first = source.row_count != 0 ? each.cell_at(0).shown : "";
    size_t same = 1;
    while (same < source.row_count && each.cell_at(same).shown == first) ++same;
    const bool is_constant = same >= source.row_count;
    const bool says_nothing = first.empty() || (each.key == "category" && first == "cpu");
    if (each.kind == role::name) {
      made.columns.insert(made.columns.begin(), each);
    } else if (!is_constant || (!says_nothing && (each.always_shown || source.row_count == 1))) {
      made.columns.push_back(each);
    } else if (!says_nothing) {
      constants.push_back(each.heading + ' ' + (each.kind == role::figure ? with_one_space(first) : first));
    }
  }
  if (made.columns.empty()) return source;
  if (!constants.empty()) made.title += " (in every row: " + joined(constants) + ')';
  return made;
}

std::string as_text(const document& source, size_t width, bool in_colour) {
  std::string lines = source.headline.empty() ? "" : wrapped(source.headline, width);
  if (const size_t end = lines.find('.'); in_colour && end != std::string::npos)
    lines.replace(0, end, coloured(lines.substr(0, end), source.mood));
  for (const std::string& warning : source.warnings) lines += wrapped("Warning: " + warning + '.', width);
  for (const std::string& sentence : source.opening) lines += wrapped(sentence, width);
  if (!lines.empty()) lines += '\n';
  for (const table& each : source.tables)
    lines += each.row_count != 0 ? as_text(for_people(each), width, in_colour) : "";
  for (const std::string& sentence : source.closing) lines += wrapped(sentence, width);
  return lines;
}

std::string as_terminal_text(const document& source) {
  const auto variable = [](const char* name) {
    return std::string(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  const bool in_colour = isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return as_text(source, terminal_width(STDOUT_FILENO), in_colour);
}

std::string as_markdown(const document& source) {
  std::string lines = "## " + markdown_text(source.title) + "\n\n";
  if (!source.headline.empty()) lines += "**" + markdown_text(source.headline) + "**\n\n";
  for (const std::string& warning : source.warnings) lines += "**Warning:** " + markdown_text(warning) + ".\n\n";
  for (const std::string& sentence : source.opening) lines += markdown_text(sentence) + "\n\n";
  for (const table& each : source.tables) lines += each.row_count != 0 ? as_markdown(for_people(each)) : "";
  for (const std::string& sentence : source.closing) lines += markdown_text(sentence) + "\n\n";
  return lines;
}

std::string as_csv(const table& source) {
  std::string lines;
  for (const table_column& each : source.columns) lines += csv_text(each.key) + ',';
  lines.back() = '\n';
  for (size_t row = 0; row < source.row_count; ++row) {
    for (const table_column& each : source.columns) {
      const cell value = each.cell_at(row);
      lines.append(value.is_text ? csv_text(value.stored) : value.stored) += ',';
    }
    lines.back() = '\n';
  }
  return lines;
}

std::string as_json(const document& source) {
  std::string made = '{' + source.json_members;
  for (const table& each : source.tables) made.append(",\n").append(as_json(each));
  return made + "}\n";
}

size_t terminal_width(int descriptor) {
  const char* const stated = std::getenv("COLUMNS");
  if (const int columns = stated != nullptr ? std::atoi(stated) : 0; columns > 0) return static_cast<size_t>(columns);
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::string extension_of(const std::string& path) {
  std::string extension = path.substr(smaller(path.rfind('.'), path.size()));
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return extension;
}

std::string format_of(const std::string& output, const std::vector<std::string>& known,
                      const std::vector<std::string>& inputs) {
  refuse_to_overwrite(inputs, output);
  if (output == "-") return {};
  std::string extension = extension_of(output);
  if (std::find(known.begin(), known.end(), extension) == known.end())
    throw std::runtime_error("cannot write " + output + ": its name must end in one of " + joined(known));
  return extension;
}

void save(const std::string& path, const std::string& bytes) {
  if (path == "-") return print(bytes);
  const bool patient = true;
  output_file file;
  file.wait_for_reader_while(&patient);
  file.open(path_text().append(path), file_mode::replace, 0);
  file.write(bytes);
  file.commit();
  if (file.error() != 0) throw std::system_error(file.error(), std::generic_category(), "cannot write " + path);
  say("wrote " + path);
}

void print(const std::string& bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write to the standard output");
}

}  // namespace tickline::command
