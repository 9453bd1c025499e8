// Names for the threads and processes that have no spans, and so none from the report.
#pragma once

#include <set>

#include "activity_rows.hpp"

namespace tickline::command {

/// The second of a name becomes "name #2", as in the report.
class thread_namer {
 public:
  thread_namer(const span_activity& joined, const row_context& context) {
    for (const row_context::track_names& names : context.tracks) taken_.insert({names.thread, names.process});
    for (const span_activity::track& each : joined.tracks) {
      if (each.thread != nullptr)
        processes_.emplace(each.thread->identity.process_id, context.tracks[each.index].process);
    }
    std::set<uint32_t> process_ids;
    for (const auto& each : joined.sources) {
      for (const activity_thread& thread : each->data->threads()) process_ids.insert(thread.identity.process_id);
    }
    has_one_process_ = process_ids.size() == 1;
  }

  row_context::track_names names_for(const thread_identity& thread) {
    const auto [process, is_new] = processes_.try_emplace(thread.process_id);
    if (is_new) process->second = unused(thread.program.empty() ? "process" : thread.program);
    std::string name = thread.name;
    if (name.empty() || name == thread.program) name = thread.thread_id == thread.process_id ? "main" : "thread";
    return {unused(has_one_process_ ? name : process->second + ": " + name), process->second};
  }

 private:
  std::string unused(const std::string& name) {
    for (size_t& use = uses_[name];;) {
      std::string made = ++use > 1 ? name + " #" + std::to_string(use) : name;
      if (taken_.insert(made).second) return made;
    }
  }

  std::map<uint32_t, std::string> processes_;
  std::set<std::string> taken_;
  std::map<std::string, size_t> uses_;
  bool has_one_process_;
};

}  // namespace tickline::command
