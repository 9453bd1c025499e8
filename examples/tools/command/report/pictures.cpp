#include "pictures.hpp"

#include <algorithm>
#include <cmath>

#include "words.hpp"

namespace tickline::command {
namespace {

struct frame {
  std::string name;
  uint32_t depth;
  bool on_device;
  uint64_t self_ns;
  uint64_t whole_ns;  // With all inside it. Adopted work can make that more than its total.
  bool is_sampled = false;
};

/// A frame is named with the values that its parent doesn't have.
std::vector<frame> frames_of(const findings& found, const name_filter& match) {
  std::vector<bool> is_way;
  const row_list rows =
      matching_paths(found.activity.is_present ? found.flame_tree : found.call_tree(), match, &is_way);
  std::vector<frame> frames;
  std::vector<size_t> around;
  for (size_t index = 0; index < rows.size(); ++index) {
    const found_row& row = *rows[index];
    around.resize(row.depth);
    std::vector<std::string> values = row.values;
    for (size_t key = 0; key < values.size() && !around.empty(); ++key) {
      if (rows[around.back()]->values[key] == values[key]) values[key].clear();
    }
    const std::string pairs = pairs_of(found.keys, values);
    const uint64_t ns = is_way[index] ? 0 : row.cells[column::self_ns];
    frames.push_back({row.label() + (pairs.empty() ? "" : " [" + pairs + ']'), row.depth,
                      around.empty() ? row.on_device : frames[around[0]].on_device, ns, ns,
                      row.category == sampled_category});
    for (const size_t outer : around) frames[outer].whole_ns += ns;
    around.push_back(index);
  }
  return frames;
}

/// flamegraph.pl takes a number after a name's last space for a second count.
std::string folded_name(const std::string& name) {
  std::string made;
  for (const char letter : printable(name)) made += letter == ';' ? "\\x3b" : std::string(1, letter);
  const size_t last = made.find_last_not_of("0123456789.");
  if (last != std::string::npos && made[last] == ' ') made[last] = '_';
  return made.empty() ? "(unnamed)" : made;
}

std::string share_of(uint64_t part, uint64_t whole) {
  return cell::of_percent(100 * static_cast<double>(part) / static_cast<double>(whole)).stored + '%';
}

std::string html_frame(const frame& drawn, uint32_t level, uint64_t from_ns, uint64_t all_ns) {
  constexpr uint32_t level_pixels = 22;
  const std::string name = html_text(drawn.name);
  const uint64_t hue = (drawn.on_device ? 150 : (drawn.is_sampled ? 200 : 10)) + hash_of(drawn.name) / 2 % 45;
  return "<div data-from=" + std::to_string(from_ns) + " data-size=" + std::to_string(drawn.whole_ns) +
         " style=\"left:" + share_of(from_ns, all_ns) + ";width:" + share_of(drawn.whole_ns, all_ns) +
         ";top:" + std::to_string(level * level_pixels) + "px;background:hsl(" + std::to_string(hue) +
         ",75%,72%)\" title=\"" + name + "&#10;" + rounded(drawn.whole_ns) + ", " + percent_of(drawn.whole_ns, all_ns) +
         "; self " + rounded(drawn.self_ns) + "\">" + name + "</div>\n";
}

/// The host and the devices each have their own. Frames of less than a ten-thousandth are left out.
std::string flame_graph(const std::vector<frame>& frames, bool on_device) {
  uint64_t all_ns = 0;
  for (const frame& each : frames) all_ns += each.on_device == on_device ? each.self_ns : 0;
  if (all_ns == 0) return {};
  const std::string side = on_device ? "devices" : "host";
  std::string drawn = html_frame({side + ": " + rounded(all_ns), 0, on_device, 0, all_ns}, 0, 0, all_ns);
  uint64_t from_ns = 0;
  uint32_t levels = 1;
  std::vector<uint64_t> next_ns = {0};  // Where the next frame of each depth begins.
  for (const frame& each : frames) {
    if (each.on_device != on_device) continue;
    next_ns.resize(each.depth + 2);
    next_ns[each.depth + 1] = from_ns = next_ns[each.depth];
    next_ns[each.depth] += each.whole_ns;
    if (each.whole_ns <= all_ns / 10000) continue;
    drawn += html_frame(each, each.depth + 1, from_ns, all_ns);
    levels = larger(levels, each.depth + 2);
  }
  return "<h2>Flame graph of the " + side + "</h2>\n<div class=flame style=\"height:" + std::to_string(22 * levels) +
         "px\">\n" + drawn + "</div>\n";
}

std::string histogram(const found_row& row, const std::vector<std::string>& keys) {
  constexpr uint64_t height = 48;
  const std::string name = html_text(joined({row.label(), pairs_of(keys, row.values)}));
  const uint64_t most = *std::max_element(row.spread.begin(), row.spread.end());
  const auto log_of = [&](column::id id) { return std::log1p(static_cast<double>(row.cells[id])); };
  const double place =
      (log_of(column::p50_ns) - log_of(column::min_ns)) / (log_of(column::max_ns) - log_of(column::min_ns));
  const std::string at = cell::of_percent(100 * place).stored + '%';
  // The label moves back by the same share of its own width, so it stays over its line and inside the figure.
  std::string made = "<figure><figcaption title=\"" + name + "\">" + name +
                     "</figcaption><span class=median style=\"left:" + at + ";translate:-" + at + "\">median " +
                     rounded(row.cells[column::p50_ns]) + "</span><svg viewBox=\"0 0 " + std::to_string(spread_steps) +
                     " 48\" preserveAspectRatio=none>";
  for (size_t step = 0; step < row.spread.size(); ++step) {
    if (row.spread[step] == 0) continue;
    const uint64_t bar = larger<uint64_t>(row.spread[step] * height / most, 2);  // A lone outlier must show.
    made += "<rect width=.85 x=" + std::to_string(step) + " y=" + std::to_string(height - bar) +
            " height=" + std::to_string(bar) + "><title>" + counted(row.spread[step], "span") + "</title></rect>";
  }
  return made + "<line x1=" + at + " x2=" + at + " y2=100% /></svg><p><span>" + rounded(row.cells[column::min_ns]) +
         "</span><span>" + rounded(row.cells[column::max_ns]) + "</span></p></figure>\n";
}

}  // namespace

std::string folded_stacks(const findings& found, const name_filter& match) {
  const std::vector<frame> frames = frames_of(found, match);
  const bool has_both = std::any_of(frames.begin(), frames.end(),
                                    [&](const frame& each) { return each.on_device != frames[0].on_device; });
  std::string lines;
  std::vector<std::string> names;
  for (const frame& each : frames) {
    names.resize(each.depth);
    names.push_back(folded_name(each.name));
    if (each.self_ns == 0) continue;
    if (has_both) lines += each.on_device ? "(devices);" : "(host);";
    lines += joined(names, ";") + ' ' + std::to_string(each.self_ns) + '\n';
  }
  return lines;
}

std::string step_plot(const step_summary& step) {
  if (step.name.empty() || step.count < 2 || step.max_ns == 0) return {};
  // A slow first step must not flatten all the others.
  const uint64_t top_ns = smaller(step.max_ns, 4 * larger<uint64_t>(step.p99_ns, 1));
  const auto from_top = [&](uint64_t ns) { return share_of(top_ns - smaller(ns, top_ns), top_ns); };
  std::string made = "<h2>Each step's time</h2>\n<figure class=steps><svg viewBox=\"0 0 " +
                     std::to_string(step.plot.size()) + " 100\" preserveAspectRatio=none>";
  const std::string width = step.plot.size() <= 200 ? ".85" : "1";
  for (size_t index = 0; index < step.plot.size(); ++index) {
    const auto [least_ns, most_ns] = step.plot[index];
    const uint64_t first = (index * step.count + step.plot.size() - 1) / step.plot.size() + 1;
    const uint64_t last = ((index + 1) * step.count + step.plot.size() - 1) / step.plot.size();
    const std::string bar = " width=" + width + " height=100 x=" + std::to_string(index) + " y=";
    made.append(first == last ? "<g><title>step " : "<g><title>steps ").append(std::to_string(first));
    if (first != last) made.append(" to ").append(std::to_string(last));
    made.append(": ")
        .append(first != last ? rounded(least_ns) + " to " : "")
        .append(rounded(most_ns))
        .append("</title>");
    if (first != last) made.append("<rect class=range").append(bar).append(from_top(most_ns)).append(" />");
    made.append("<rect").append(bar).append(from_top(least_ns)).append(" /></g>");
  }
  const std::string median = from_top(step.p50_ns);
  const auto label = [&](uint64_t ns, const std::string& words) {
    return "<span style=\"top:" + std::to_string(scaled(140, top_ns - ns, top_ns)) + "px\">" + words + rounded(ns) +
           "</span>";
  };
  return made + "<line x2=100% y1=" + median + " y2=" + median + " /></svg>" + label(step.p50_ns, "median ") +
         (step.p50_ns < top_ns - top_ns / 8 ? label(top_ns, "") : "") + "<p><span>step 1</span><span>step " +
         std::to_string(step.count) + "</span></p></figure>\n";
}

std::string html_figures(const findings& found, const row_choice& choice) {
  constexpr size_t spread_limit = 12;
  const std::vector<frame> frames = frames_of(found, choice.match);
  std::string spreads;
  size_t count = 0;
  for (const found_row* row : chosen_spans(found, choice)) {
    if (!row->spread.empty() && count++ < smaller(spread_limit, choice.top)) spreads += histogram(*row, found.keys);
  }
  if (count != 0) spreads = "<h2>Durations, on a logarithmic scale</h2>\n<div class=spreads>\n" + spreads + "</div>\n";
  return flame_graph(frames, false) + flame_graph(frames, true) + spreads;
}

}  // namespace tickline::command
