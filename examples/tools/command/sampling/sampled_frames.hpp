// A tally's samples as functions, and as the frames that carry a flame graph on from its spans.
#pragma once

#include "activity_tally.hpp"
#include "report/findings.hpp"

namespace tickline::command {

inline found_row row_without_spans(std::string_view name, std::string_view category, uint64_t ns) {
  found_row row;
  row.name = name;
  row.category = category;
  row.cells.fill(report_row::absent);
  row.cells[column::count] = row.cells[column::unfinished] = 0;
  row.cells[column::total_ns] = row.cells[column::self_ns] = ns;
  return row;
}

class sampled_frames {
 public:
  explicit sampled_frames(stack_table stacks)
      : stacks_(std::move(stacks)),
        kernel_frame_(stacks_.add_frame(stack_table::root, stacks_.add_function(stack_table::kernel_name, ""))) {}

  [[nodiscard]] uint32_t kernel_frame() const noexcept { return kernel_frame_; }

  [[nodiscard]] const stack_table::function& function_of(uint32_t frame) const {
    return frame != stack_table::root ? stacks_.functions[stacks_.frames[frame].function] : unsampled_;
  }

  /// The hottest first.
  [[nodiscard]] std::vector<found_function> functions_in(const activity_tally& tally) const {
    std::map<std::pair<std::string_view, std::string_view>, activity_tally::sample_sum> sums;
    for (const activity_tally::piece& piece : tally.pieces(kernel_frame_)) {
      activity_tally::sample_sum& sum = sums[{function_of(piece.frame).name, function_of(piece.frame).module}];
      sum.ns += piece.ns;
      sum.count += piece.samples;
    }
    std::vector<found_function> found;
    for (const auto& [function, sum] : sums) {
      found.push_back(
          {std::string(function.first), std::string(function.second), whole_number(sum.ns), whole_number(sum.count)});
    }
    std::stable_sort(found.begin(), found.end(),
                     [](const found_function& left, const found_function& right) { return left.ns > right.ns; });
    return found;
  }

  /// The call tree, and if asked, functions under each path, which take the running part of its self time. Of the time
  /// outside spans only that part is kept, since idle threads would fill the picture.
  [[nodiscard]] std::vector<found_row> flame_tree(const std::vector<found_row>& paths,
                                                  const std::vector<activity_tally>& tallies,
                                                  bool has_functions) const {
    std::vector<found_row> rows;
    for (size_t index = 0; index < paths.size(); ++index) {
      const bool is_span = paths[index].category != untraced_category;
      const size_t own = rows.size();
      rows.push_back(paths[index]);
      const uint64_t sampled_ns = has_functions ? add_frames(tallies[index], paths[index], is_span, rows) : 0;
      uint64_t& self_ns = rows[own].cells[column::self_ns];
      if (!is_span) self_ns = whole_number(tallies[index].running_ns);
      self_ns = is_span || !has_functions ? self_ns - std::min(self_ns, sampled_ns) : 0;
    }
    return rows;
  }

 private:
  using stack = std::vector<std::string_view>;

  /// The outermost first. Under a span, the C library's frames that start every thread say nothing.
  [[nodiscard]] stack stack_of(uint32_t frame, bool is_under_span) const {
    std::vector<const stack_table::function*> functions{&function_of(frame)};
    while ((frame = stacks_.frames[frame].caller) != stack_table::root) functions.push_back(&function_of(frame));
    while (is_under_span && functions.size() > 1 &&
           (functions.back()->name == "_start" || functions.back()->module.rfind("libc.so", 0) == 0))
      functions.pop_back();
    stack names;
    for (auto next = functions.rbegin(); next != functions.rend(); ++next) names.emplace_back((*next)->name);
    return names;
  }

  /// Returns the time that they take.
  uint64_t add_frames(const activity_tally& tally, const found_row& path, bool is_span,
                      std::vector<found_row>& rows) const {
    std::map<stack, double> stacks;
    for (const activity_tally::piece& piece : tally.pieces(kernel_frame_)) {
      if (piece.frame != stack_table::root || !is_span) stacks[stack_of(piece.frame, is_span)] += piece.ns;
    }
    uint64_t all_ns = 0;
    stack last;
    for (const auto& [names, ns] : stacks) {
      const auto first_new = std::mismatch(names.begin(), names.end(), last.begin(), last.end()).first;
      for (auto name = first_new; name != names.end(); ++name) {
        found_row& row = rows.emplace_back(row_without_spans(*name, sampled_category, 0));
        row.values = path.values;
        row.depth = path.depth + 1 + static_cast<uint32_t>(name - names.begin());
      }
      all_ns += rows.back().cells[column::self_ns] = whole_number(ns);
      last = names;
    }
    return all_ns;
  }

  stack_table stacks_;
  uint32_t kernel_frame_;
  stack_table::function unsampled_{"(not sampled)", ""};
};

}  // namespace tickline::command
