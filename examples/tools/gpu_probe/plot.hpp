// The latency curves as one SVG: a panel a curve, with its jump, its change of slope and its outliers marked.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <tickline/output/json_text.hpp>

#include "analysis.hpp"
#include "text.hpp"

namespace gpu_probe {
namespace svg {

constexpr double width = 760;
constexpr double title_height = 36;
constexpr double panel_height = 280;
constexpr double left = 72;
constexpr double right = width - 24;

// What XML can't hold becomes '?': a file's name need not be UTF-8, and one bad byte would void the picture.
inline std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view letter = text.substr(0, tickline::detail::character_length(text));
    if (letter == "<" || letter == ">" || letter == "&") {
      result += "&#" + std::to_string(letter.front()) + ";";
    } else {
      result += letter < " " || letter == "\ufffe" || letter == "\uffff" ? "?" : letter;
    }
    text.remove_prefix(std::max<size_t>(1, letter.size()));
  }
  return result;
}

inline std::string attribute(const char* name, double value) {
  return std::string(" ") + name + "='" + fixed(value, 1) + "'";
}

inline std::string label(double x, double y, const char* style, std::string_view text) {
  return "<text" + attribute("x", x) + attribute("y", y) + " class='" + style + "'>" + escaped(text) + "</text>\n";
}

inline std::string line(double x1, double y1, double x2, double y2, const char* style) {
  return "<line" + attribute("x1", x1) + attribute("y1", y1) + attribute("x2", x2) + attribute("y2", y2) + " class='" +
         style + "'/>\n";
}

// An axis from zero to a round number, with steps of 1, 2 or 5 times a power of ten.
struct axis {
  axis(double largest, double from_pixel, double to_pixel) : from(from_pixel), to(to_pixel) {
    const double power = std::pow(10, std::floor(std::log10(largest / 6)));
    for (const double factor : {1, 2, 5, 10}) {
      step = factor * power;
      if (largest / step <= 7) break;
    }
    steps = static_cast<int>(std::ceil(largest / step));
  }

  [[nodiscard]] double pixel(double value) const { return from + (to - from) * value / (step * steps); }
  [[nodiscard]] std::string tick_text(int tick) const {
    return fixed(tick * step, std::max(0, -static_cast<int>(std::floor(std::log10(step)))));
  }

  double from;
  double to;
  double step = 1;
  int steps = 1;
};

inline std::string grid(const axis& x, const axis& y, const std::string& unit) {
  std::string text;
  for (int tick = 0; tick <= y.steps; ++tick) {
    const double at = y.pixel(tick * y.step);
    text += line(left, at, right, at, "grid") + label(left - 6, at + 4, "end", y.tick_text(tick));
  }
  for (int tick = 0; tick <= x.steps; ++tick) {
    text += label(x.pixel(tick * x.step), y.from + 16, "middle", x.tick_text(tick));
  }
  return text + label((left + right) / 2, y.from + 33, "middle", unit) + "<g transform='translate(16 " +
         fixed((y.from + y.to) / 2, 1) + ") rotate(-90)'>" + label(0, 0, "middle", "ns an iteration") + "</g>\n";
}

inline std::string marks(const finding& found, const axis& x, const axis& y) {
  const auto mark = [&](uint32_t load, const char* style, double drop, const std::string& words) {
    const double at = x.pixel(load);
    const bool near_right = at > right - 200;
    const std::string text_style = std::string(style) + (near_right ? " end" : "");
    return line(at, y.from, at, y.to, style) +
           label(at + (near_right ? -6 : 6), y.to + drop, text_style.c_str(), words);
  };
  std::string text;
  if (found.bend) text += mark(*found.bend, "minor", 32, "steeper by " + std::to_string(*found.bend) + ", no jump");
  for (const jump& other : found.earlier_jumps) text += mark(other.last_fast, "minor", 0, "");
  if (found.candidate) {
    text += mark(found.candidate->last_fast, found.answer ? "jump" : "minor", 15,
                 (found.candidate->gradual() ? "spills" : fixed(found.candidate->ratio, 2) + "x") + " after " +
                     std::to_string(found.candidate->last_fast));
  }
  return text;
}

inline std::string panel(const analysed_curve& shown, const std::string& title, const std::string& unit, double top) {
  double slowest_ns = 0;
  for (const point& each : shown.points) slowest_ns = std::max(slowest_ns, each.time_ns);
  const axis x(std::max(6U, shown.points.back().load), left, right);
  const axis y(slowest_ns * 1.1, top + panel_height - 50, top + 40);
  const finding& found = shown.found;

  std::string text =
      label(left, top + 14, "heading", title + ": " + (found.answer ? std::to_string(*found.answer) : "inconclusive"));
  text += label(left, top + 30, "", found.reason) + grid(x, y, unit);
  std::string path;
  std::string dots;
  for (const point& each : shown.points) {
    const double at_x = x.pixel(each.load);
    const double at_y = y.pixel(each.time_ns);
    const bool outlier = std::binary_search(found.outliers.begin(), found.outliers.end(), each.load);
    if (!outlier) path += fixed(at_x, 1) + "," + fixed(at_y, 1) + " ";
    dots += "<circle" + attribute("cx", at_x) + attribute("cy", at_y) +
            (outlier ? " r='3' class='outlier'/>\n" : " r='2'/>\n");
  }
  return text + "<polyline points='" + path + "'/>\n" + dots + marks(found, x, y);
}

}  // namespace svg

inline std::string plot(const analysis& result, const std::string& title) {
  std::string panels;
  double height = svg::title_height;
  const auto add = [&](const analysed_curve& shown, const std::string& heading, const std::string& unit) {
    if (shown.points.empty()) return;
    panels += svg::panel(shown, heading, unit, height);
    height += svg::panel_height;
  };
  // Far past the spill the times are so long that they would flatten the rest of the picture.
  analysed_curve registers = result.registers;
  const double last_shown = registers.found.answer ? *registers.found.answer * 1.4 + 2 : HUGE_VAL;
  while (!registers.points.empty() && registers.points.back().load > last_shown) registers.points.pop_back();
  const size_t hidden = result.registers.points.size() - registers.points.size();
  add(registers, "Registers",
      "live variables in one thread" +
          (hidden != 0 ? " (" + std::to_string(hidden) + " more points lie to the right)" : ""));
  for (const analysed_curve* shown : {&result.at_full, &result.at_half}) {
    add(*shown, "Concurrent groups at " + std::to_string(shown->variables) + " variables", "single-thread workgroups");
  }
  return "<svg xmlns='http://www.w3.org/2000/svg'" + svg::attribute("width", svg::width) +
         svg::attribute("height", height) +
         ">\n<style>\n"
         "text{font:12px sans-serif;fill:#444}.heading{font-weight:bold;fill:#111}.title{font-size:15px}\n"
         ".end{text-anchor:end}.middle{text-anchor:middle}.grid{stroke:#e2e2e2}\n"
         "polyline{fill:none;stroke:#1f6fb2}circle{fill:#1f6fb2}.outlier{fill:none;stroke:#777}\n"
         "line.jump{stroke:#c62828}text.jump{fill:#c62828}line.minor{stroke:#888;stroke-dasharray:4 4}\n"
         "</style>\n<rect width='100%' height='100%' fill='white'/>\n" +
         svg::label(svg::left, 22, "heading title", title) + panels + "</svg>\n";
}

}  // namespace gpu_probe
