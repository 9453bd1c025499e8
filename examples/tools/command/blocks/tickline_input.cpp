#include "tickline_input.hpp"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <unordered_map>

#include "run_recovery.hpp"
#include "sampling/activity.hpp"
#include "saved/spool.hpp"
#include "stored_process.hpp"

namespace tickline::command {

namespace {

void play(const stored_process& process, const process_outline& outline, block_loader& loader,
          trace_consumer& consumer) {
  (process.is_nested ? &play_events : &play_records)(process, outline, loader, consumer,
                                                     consumer.open_process(outline.facts));
}

}  // namespace

struct tickline_input::contents {
  void add_run(const std::string& path) {
    add_file(path);
    is_cut_short = is_cut_short || is_run_open;
    if (is_run_open) add_left_rings();
  }

  [[nodiscard]] bool may_lack_rings() const {
    const auto is_closed = [](const stored_process& process) { return process.is_closed; };
    return is_run_open && (processes.empty() || !has_left_rings(ring_folder) ||
                           !std::all_of(processes.begin(), processes.end(), is_closed));
  }

  void add_file(const std::string& path) {
    const block_source& source = sources.emplace_back(path);
    const block_source::scan_result result = source.scan([&](const block_header& header, uint64_t offset) {
      add_block({&source, offset}, header);
    });
    damaged_blocks += result.damaged_places;
    is_cut_short = is_cut_short || result.cut_short;
  }

  void add_block(const block_place& place, const block_header& header) {
    if (header.kind == block_kind::activity) {
      if (!growing_activity) growing_activity = std::make_shared<activity>();
      if (!place.source->load(place.offset, header, body) || !growing_activity->add_block(body)) ++damaged_blocks;
    } else if (header.kind == block_kind::ring_folder) {
      if (!place.source->load(place.offset, header, ring_folder)) ring_folder.clear();
      is_run_open = header.plain_bytes != 0;
    } else if (header.kind >= block_kind::state && header.kind <= block_kind::events) {
      add_to_process(place, header);
    }
  }

  void add_to_process(const block_place& place, const block_header& header) {
    stored_process*& process = by_key[header.process];
    if (process != nullptr && process->is_closed && sources.size() > 1) return;  // Its ring had not been removed yet.
    if (process == nullptr || process->is_closed) process = &processes.emplace_back();
    process->blocks.push_back(place);
    process->slots += header.slot_count;
    process->is_nested = process->is_nested || header.kind == block_kind::events;
    const bool closes = header.kind == block_kind::state && (header.flags & block_header::closes) != 0;
    if (header.kind == block_kind::state && (closes || process->first_ns == UINT64_MAX) &&
        place.source->load(place.offset, header, body)) {
      take_start(*process);
    }
    process->is_closed = closes;
  }

  void take_start(stored_process& process) const {
    for (entry_reader entry(body); entry.next() && entry.tag <= entry_tag::clock;) {
      if (entry.tag == entry_tag::process) {
        process.start = {entry[1], entry[2]};
        if (entry[6] != 0) process.first_ns = entry[6];
      } else if (entry[0] == os_clock_index || (entry[0] == native_clock_index && entry[3] != 0)) {
        process.first_ns = smaller(process.first_ns, entry[entry[0] == os_clock_index ? 5 : 3]);
      }
    }
  }

  /// A run that was killed has left its newest events in the rings.
  void add_left_rings() {
    if (!has_left_rings(ring_folder)) return;
    left_rings = std::make_unique<temporary_file>();
    uint64_t size = 0;
    save_left_rings(ring_folder, [&](text bytes) {
      left_rings->write(size, bytes);
      size += bytes.size;
    });
    add_file(left_rings->path());
  }

  std::unique_ptr<temporary_file> left_rings;
  std::deque<block_source> sources;
  std::deque<stored_process> processes;
  std::unordered_map<uint64_t, stored_process*> by_key;
  std::shared_ptr<activity> growing_activity;
  std::shared_ptr<const activity> whole_activity;
  std::string ring_folder;
  std::string body;
  std::map<size_t, uint64_t> damaged_by_process;
  uint64_t damaged_blocks = 0;
  bool is_cut_short = false;
  bool is_run_open = false;
};

tickline_input::tickline_input(const std::string& path) {
  // Another run may move the rings into the file, and remove them, between the reading of the one and of the others.
  for (int attempt = 0; attempt < 8; ++attempt) {
    std::error_code gone;
    const uintmax_t size = std::filesystem::file_size(path, gone);
    contents_ = std::make_unique<contents>();
    contents_->add_run(path);
    if (!contents_->may_lack_rings() || size == std::filesystem::file_size(path, gone)) break;
  }
  contents& file = *contents_;
  for (stored_process& process : file.processes) {
    file.is_cut_short = file.is_cut_short || !process.is_closed;
    process.has_hole = file.damaged_blocks != 0;
  }
  // Without any state, nothing ties a process's records to a name or a time.
  const auto has_no_state = [](const stored_process& process) {
    return process.start.origin_ns == 0 && process.first_ns == UINT64_MAX && !process.is_closed;
  };
  const auto end = std::remove_if(file.processes.begin(), file.processes.end(), has_no_state);
  file.damaged_blocks += static_cast<uint64_t>(file.processes.end() - end);
  file.processes.erase(end, file.processes.end());
  file.by_key.clear();
  file.whole_activity = std::move(file.growing_activity);
}

tickline_input::~tickline_input() = default;

size_t tickline_input::process_count() const { return contents_->processes.size(); }
uint64_t tickline_input::first_ns_of(size_t process) const { return contents_->processes[process].first_ns; }
const std::shared_ptr<const activity>& tickline_input::stored_activity() const { return contents_->whole_activity; }
bool tickline_input::is_cut_short() const { return contents_->is_cut_short; }

bool tickline_input::has_converted_process() const {
  return std::any_of(contents_->processes.begin(), contents_->processes.end(),
                     [](const stored_process& process) { return process.is_nested; });
}

tickline_input::process_summary tickline_input::summary_of(size_t process, const std::string& shown_path) const {
  process_outline outline(contents_->processes[process], shown_path);
  return {std::move(outline.facts), first_ns_of(process), std::move(outline.notes)};
}

void tickline_input::read(size_t process, trace_consumer& consumer, const std::string& shown_path) {
  const stored_process& stored = contents_->processes[process];
  process_outline outline(stored, shown_path);
  block_loader loader;
  play(stored, outline, loader, consumer);
  if (loader.damaged_blocks != 0) contents_->damaged_by_process[process] = loader.damaged_blocks;
}

void tickline_input::read_beginning(size_t process, trace_consumer& consumer) const {
  stored_process beginning = contents_->processes[process];
  const process_outline outline(beginning, {});
  const auto is_kind = [](block_kind kind) {
    return [kind](const block_place& place) { return place.source->header_at(place.offset).kind == kind; };
  };
  // Whatever began before that batch's events has a record in it, or is open in its state.
  std::vector<block_place>& blocks = beginning.blocks;
  const auto first_records = std::find_if(blocks.begin(), blocks.end(), is_kind(block_kind::records));
  const auto next_state = std::find_if(first_records, blocks.end(), is_kind(block_kind::state));
  if (next_state != blocks.end()) blocks.erase(next_state + 1, blocks.end());
  block_loader loader;
  play(beginning, outline, loader, consumer);
}

std::string tickline_input::damage() const {
  uint64_t count = contents_->damaged_blocks;
  for (const auto& [process, blocks] : contents_->damaged_by_process) count += blocks;
  if (count == 0) return {};
  return count == 1 ? "one of its blocks is damaged" : std::to_string(count) + " of its blocks are damaged";
}

}  // namespace tickline::command
