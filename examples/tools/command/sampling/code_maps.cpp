#include "code_maps.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <fstream>
#include <sstream>

#include "jit_map.hpp"
#include "stack_walker.hpp"

namespace tickline::command {
namespace {

/// Calls `take(mapping)` for each executable one that a process has now.
template <class Take>
void each_mapping(const std::string& process, Take take) {
  std::ifstream lines("/proc/" + process + "/maps");
  for (std::string line; std::getline(lines, line);) {
    std::istringstream fields(line);
    code_mapping found;
    char dash = 0;
    std::string rights;
    std::string device;
    std::string path;
    fields >> std::hex >> found.begin >> dash >> found.end >> rights >> found.file_offset >> device >> std::dec >>
        found.inode >> std::ws;
    std::getline(fields, path);
    found.path = path;
    if (rights.find('x') != std::string::npos) take(found);
  }
}

/// The kernel gives every 64-bit process the same one.
owned_descriptor copy_of_own_vdso() {
  owned_descriptor copy(memfd_create("vdso", MFD_CLOEXEC));
  each_mapping("self", [&](const code_mapping& own) {
    if (own.path == "[vdso]" && write(copy.get(), reinterpret_cast<const void*>(own.begin), own.end - own.begin) < 0)
      copy = owned_descriptor();
  });
  return copy;
}

/// The file that the process mapped at `mapped_ns` of the calendar, if it can still be had. It may have been deleted or
/// replaced since, or lie in another mount namespace.
owned_descriptor open_mapped(uint32_t process_id, const code_mapping& mapping, uint64_t mapped_ns,
                             struct stat& status) {
  const std::string folder = "/proc/" + std::to_string(process_id);
  const std::string own_view = folder + "/root" + std::string(mapping.path);
  for (const std::string& path : {own_view, std::string(mapping.path), folder + "/exe"}) {
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    // Some layered file systems show another inode than the one that is mapped.
    const bool is_unchanged = ns_of(status.st_ctim) <= mapped_ns;
    if (status.st_ino == mapping.inode ? is_unchanged || ns_of(status.st_mtim) <= mapped_ns
                                       : is_unchanged && path == own_view)
      return owned_descriptor::for_reading(path);
  }
  return owned_descriptor();
}

std::string name_for_address(uint64_t address) {
  std::ostringstream name;
  name << "[anon]+0x" << std::hex << address;
  return name.str();
}

}  // namespace

struct code_maps::place {
  uint32_t function = 0;
  unwind_rule rule;
};

struct code_maps::module {
  module(std::string_view path, owned_descriptor opened) :file(std::string(path), std::move(opened)) {}

  elf_module file;
  std::unordered_map<uint64_t, place> places;  // By offset in the file.
};

struct code_maps::process {
  struct mapping {
    uint64_t begin;
    uint64_t file_offset;
    std::shared_ptr<module> code;  // Null for anonymous memory.
  };

  std::map<uint64_t, mapping> by_end;
  std::shared_ptr<jit_map> jit;
  std::shared_ptr<const jit_map> inherited_jit;
  std::unordered_map<uint64_t, uint32_t> unnamed;  // Functions by address, which the JIT may name by its end.
  uint64_t jit_round = 0;
  uint64_t mappings_round = 0;
  bool wants_rules = false;
};

code_maps::code_maps(stack_table& stacks, block_writer& writer)
    : stacks_(stacks), writer_(writer), jit_place_(std::make_unique<place>()) {}

code_maps::~code_maps() = default;

std::shared_ptr<code_maps::module> code_maps::module_for(uint32_t process_id, const code_mapping& added, uint64_t ns) {
  constexpr size_t kept_module_count = 200;
  if (added.path == "[vdso]" && added.begin > UINT32_MAX) {
    if (!vdso_) vdso_ = std::make_shared<module>(added.path, copy_of_own_vdso());
    return vdso_;
  }
  if (added.inode == 0) return nullptr;
  struct stat status {};
  owned_descriptor file = open_mapped(process_id, added, clock_ns(CLOCK_REALTIME) - (clock_ns() - ns), status);
  const std::string_view path = added.path.substr(0, added.path.rfind(" (deleted)"));
  if (!file) return std::make_shared<module>(path, std::move(file));
  std::shared_ptr<module>& known =
      modules_[{status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size), ns_of(status.st_mtim)}];
  if (known) return known;
  std::shared_ptr<module> opened = known = std::make_shared<module>(path, std::move(file));
  for (auto next = modules_.begin(); modules_.size() > kept_module_count && next != modules_.end();)
    next = next->second.use_count() == 1 ? modules_.erase(next) : std::next(next);
  return opened;
}

void code_maps::add_mapping(uint32_t process_id, const code_mapping& added, uint64_t ns) {
  std::unique_ptr<process>& owner = processes_[process_id];
  if (!owner) owner = std::make_unique<process>();
  auto& by_end = owner->by_end;
  // The kernel reports no unmapping, so a new mapping cuts its place out of the old ones.
  for (auto old = by_end.upper_bound(added.begin); old != by_end.end() && old->second.begin < added.end;) {
    process::mapping& overlapped = old->second;
    if (overlapped.begin < added.begin) by_end.emplace(added.begin, overlapped);
    if (old->first <= added.end) {
      old = by_end.erase(old);
      continue;
    }
    overlapped.file_offset += added.end - overlapped.begin;
    overlapped.begin = added.end;
  }
  by_end[added.end] = {added.begin, added.file_offset, module_for(process_id, added, ns)};
}

void code_maps::read_mappings(uint32_t process_id) {
  each_mapping(std::to_string(process_id),
               [&](const code_mapping& found) { add_mapping(process_id, found, clock_ns()); });
}

void code_maps::add_child(uint32_t parent_id, uint32_t child_id) {
  forget(child_id);
  const auto parent = processes_.find(parent_id);
  if (parent == processes_.end()) return;
  auto child = std::make_unique<process>();
  child->by_end = parent->second->by_end;
  child->inherited_jit = parent->second->jit ? parent->second->jit : parent->second->inherited_jit;
  processes_[child_id] = std::move(child);
}

void code_maps::forget(uint32_t process_id) {
  const auto ended = processes_.extract(process_id);
  if (!ended || ended.mapped()->unnamed.empty()) return;
  jit_map& jit = *ended.mapped()->jit;
  jit.update();
  for (const auto& [address, function] : ended.mapped()->unnamed) {
    if (!jit.function_at(address).empty()) writer_.rename(stacks_.functions[function], jit.function_at(address));
  }
}

void code_maps::forget_all() {
  while (!processes_.empty()) forget(processes_.begin()->first);
}

uint32_t code_maps::jit_function_at(process& owner, const thread_identity& thread, uint64_t address) {
  constexpr size_t unnamed_limit = 50'000;
  if (!owner.jit) owner.jit = std::make_shared<jit_map>(thread, start_calendar_ns_);
  if (std::exchange(owner.jit_round, round_) != round_) owner.jit->update();
  std::string_view name = owner.jit->function_at(address);
  if (name.empty() && owner.inherited_jit) name = owner.inherited_jit->function_at(address);
  if (!name.empty()) return stacks_.add_function(name, "[jit]");
  if (const auto known = owner.unnamed.find(address); known != owner.unnamed.end()) return known->second;
  if (owner.unnamed.size() >= unnamed_limit) return stacks_.add_function("[anon]", "");
  return owner.unnamed[address] = stacks_.add_function(name_for_address(address), owner.jit->name());
}

/// Null if no code is known to be there. It lasts until the next call.
const code_maps::place* code_maps::place_at(process& owner, const thread_identity& thread, uint64_t address) {
  constexpr size_t place_limit = 50'000;
  auto found = owner.by_end.upper_bound(address);
  const auto is_mapped = [&] { return found != owner.by_end.end() && found->second.begin <= address; };
  if (!is_mapped() && has_lost_records_ && std::exchange(owner.mappings_round, round_) != round_) {
    read_mappings(thread.process_id);
    found = owner.by_end.upper_bound(address);
  }
  if (!is_mapped()) return nullptr;
  module* const code = found->second.code.get();
  // Some JIT compilers map their code from a file in memory.
  if (code == nullptr || (!code->file.is_readable() && code->file.name().rfind("memfd:", 0) == 0)) {
    jit_place_->function = jit_function_at(owner, thread, address);
    return jit_place_.get();
  }
  if (code->places.size() >= place_limit) code->places.clear();
  const uint64_t offset = address - found->second.begin + found->second.file_offset;
  const auto [known, is_new] = code->places.try_emplace(offset);
  if (is_new) known->second.function = stacks_.add_function(code->file.function_at(offset), code->file.name());
  if (is_new && owner.wants_rules) known->second.rule = code->file.rule_at(offset, stack_walker::register_count);
  return &known->second;
}

uint32_t code_maps::frame_of(const thread_identity& thread, const sampled_context& context) {
  std::unique_ptr<process>& owner = processes_[thread.process_id];
  if (!owner) owner = std::make_unique<process>();
  owner->wants_rules = context.registers != nullptr;
  const place* at = place_at(*owner, thread, context.address);
  if (at == nullptr) return stacks_.add_frame(stack_table::root, stacks_.add_function("(unknown code)", ""));
  functions_.assign(1, at->function);
  if (context.registers != nullptr) {
    stack_walker walker(context.registers, context.stack);
    while (at != nullptr && !at->rule.is_outermost) {
      const bool has_caller = functions_.size() + 1 < stack_table::depth_limit && walker.step(at->rule);
      at = has_caller ? place_at(*owner, thread, walker.address()) : nullptr;
      functions_.push_back(at != nullptr ? at->function : stacks_.add_function("(unknown callers)", ""));
    }
  }
  uint32_t frame = stack_table::root;
  for (auto next = functions_.rbegin(); next != functions_.rend(); ++next) frame = stacks_.add_frame(frame, *next);
  return frame;
}

}  // namespace tickline::command
