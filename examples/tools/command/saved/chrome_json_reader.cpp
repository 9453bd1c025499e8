// Finds the events of a Chrome trace in its JSON.
//
// The file is cut into blocks where one event seems to end and the next to begin, and each block is parsed as a list,
// several at once. That is only a guess. It is right if the block before has ended between two events and this one
// parses. Any other block, such as the first, the last or a damaged one, is gone through a value at a time.
#include "chrome_trace.hpp"
#include "json_repair.hpp"
#include "parallel_blocks.hpp"
#include "readers.hpp"
#include "sampling/activity_formats.hpp"

namespace tickline::command {
namespace {

using state = json_extent::state;

constexpr size_t block_bytes = size_t{128} * 1024;
constexpr size_t value_byte_limit = size_t{64} << 20U;
constexpr size_t npos = std::string_view::npos;

/// The size up to and with the last comma that seems to stand between two events; 0 if there is none.
size_t guess_cut(std::string_view bytes) noexcept {
  for (size_t brace = bytes.rfind("\"ph\""); brace != npos && brace != 0;) {
    brace = bytes.rfind('{', brace - 1);
    const size_t comma = brace != npos && brace != 0 ? bytes.find_last_not_of(json_spaces, brace - 1) : npos;
    if (comma == npos || comma == 0 || bytes[comma] != ',') continue;
    const size_t closer = bytes.find_last_not_of(json_spaces, comma - 1);
    if (closer != npos && bytes[closer] == '}') return comma + 1;
  }
  return 0;
}

/// Some of the file's bytes, with room to make a list of them.
class json_block {
 public:
  /// Returns where `size` bytes go.
  char* start(size_t size) {
    memory_.resize(larger(memory_.size(), 1 + size + json_parser::padding));
    return &memory_[1];
  }

  /// `seems_whole` if the bytes seem to be events, each followed by a comma.
  void finish(size_t size, bool seems_whole) noexcept {
    size_ = size;
    is_list_ = seems_whole;
  }

  void decode() {
    if (!is_list_) return;
    memory_[0] = '[';
    memory_[size_] = ']';
    try {
      is_list_ = events.decode({memory_.data(), size_ + 1}) == nullptr;
    } catch (const past_limit&) {
      is_list_ = false;  // It is refused when its turn comes, after the events before it.
    }
    memory_[size_] = ',';
  }

  [[nodiscard]] bool is_list() const noexcept { return is_list_; }
  [[nodiscard]] std::string_view bytes() const noexcept { return {memory_.data() + 1, size_}; }

  chrome_events events;
  bool is_last = false;

 private:
  std::string memory_;
  size_t size_ = 0;
  bool is_list_ = false;
};

class json_file_reader {
 public:
  json_file_reader(byte_source& source, saved_file& file, chrome_trace& trace) noexcept
      : source_(source), file_(file), trace_(trace) {}

  bool fill(json_block& block) {
    const size_t room = carried_.size() + block_bytes;
    char* const target = block.start(room);
    const size_t size = carried_.copy(target, carried_.size()) + source_.read(target + carried_.size(), block_bytes);
    block.is_last = size != room;
    const size_t cut = block.is_last || carried_.size() > block_bytes ? 0 : guess_cut({target, size});
    carried_.assign(target + cut, cut != 0 ? size - cut : 0);
    block.finish(cut != 0 ? cut : size, cut != 0);
    return !block.is_last;
  }

  bool apply(json_block& block) {
    if (block.is_list() && place_ == place::events && pending_.empty()) {
      trace_.add(block.events);
      offset_ += block.bytes().size();
      return true;
    }
    pending_.append(block.bytes());
    is_at_end_ = block.is_last;
    if (pending_.size() >= retry_size_ || is_at_end_) read_pending();
    if (is_at_end_) finish();
    return place_ != place::given_up;
  }

 private:
  enum class place {
    start,
    members,       // Between two members of the outermost object.
    unused_text,   // In a member that is a string, which may be larger than the limit.
    activity,      // Between two blocks of thread states and samples.
    events,        // Between two events.
    after_damage,  // Among the events, looking for one that is whole.
    end,
    given_up
  };

  [[nodiscard]] std::string_view rest() const noexcept { return std::string_view(pending_).substr(at_); }

  void read_pending() {
    while (place_ != place::given_up && step()) {
    }
    offset_ += at_;
    pending_.erase(0, std::exchange(at_, 0));
    if (pending_.size() > value_byte_limit) throw past_limit("a value in it is larger than the limit of 64 MiB");
    // Doubling keeps a long value from being measured again for each block.
    retry_size_ = smaller(2 * pending_.size(), value_byte_limit + 1);
  }

  /// Fails when it needs more bytes. Commas are not insisted on, so that a line that has been taken out costs no other.
  bool step() {
    if (place_ == place::unused_text) return skip_unused_text();
    if (place_ == place::after_damage) return find_event();
    const bool has_commas = place_ == place::members || place_ == place::events || place_ == place::activity;
    at_ = smaller(pending_.find_first_not_of(has_commas ? " \t\r\n," : json_spaces, at_), pending_.size());
    if (at_ == pending_.size()) return false;
    if (place_ == place::start) return read_start();
    if (place_ == place::activity) return read_activity_block();
    if (place_ == place::end) return give_up("something follows the end of its JSON");
    if (pending_[at_] != (place_ == place::events ? ']' : '}'))
      return place_ == place::events ? read_event() : read_member();
    ++at_;
    place_ = place_ == place::events && !is_bare_array_ ? place::members : place::end;
    return true;
  }

  bool read_start() {
    if (offset_ + at_ == 0 && rest().substr(0, 3) == "\xEF\xBB\xBF") {
      at_ = 3;
      return true;
    }
    is_bare_array_ = pending_[at_] == '[';
    if (!is_bare_array_ && pending_[at_] != '{') return give_up(mistake_at(at_, "it has no opening bracket"));
    ++at_;
    place_ = place::members;
    if (is_bare_array_) begin_events();
    return true;
  }

  /// A small file has only one block, and most of that is a list too.
  void begin_events() {
    place_ = place::events;
    has_events_ = true;
    const size_t cut = guess_cut(rest().substr(0, 2 * block_bytes));
    rest().copy(spare_.start(cut), cut);
    spare_.finish(cut, cut != 0);
    spare_.decode();
    if (!spare_.is_list()) return;
    trace_.add(spare_.events);
    at_ += cut;
  }

  bool read_member() {
    const json_extent key = measure_json_value(rest());
    if (pending_[at_] != '"' || key.found == state::broken) return give_up(mistake_at(at_, "a key is missing"));
    const size_t colon = pending_.find_first_not_of(json_spaces, at_ + key.size);
    const size_t value_at = colon != npos ? pending_.find_first_not_of(json_spaces, colon + 1) : npos;
    if (value_at == npos) return false;
    if (pending_[colon] != ':') return give_up(mistake_at(colon, "a colon is missing"));
    const text name = rest().substr(1, key.size - 2);
    const bool is_wanted = chrome_trace::wants_member(name);
    if (name == "traceEvents") {
      if (pending_[value_at] != '[') return give_up(mistake_at(value_at, "\"traceEvents\" is no array"));
      at_ = value_at + 1;
      begin_events();
    } else if (view_of(name) == activity_json_key && pending_[value_at] == '[') {
      at_ = value_at + 1;
      place_ = place::activity;
    } else if (pending_[value_at] == '"' && !is_wanted) {
      at_ = value_at + 1;
      place_ = place::unused_text;
    } else {
      const json_extent value = measure_json_value(std::string_view(pending_).substr(value_at));
      if (value.found == state::unfinished) return false;
      if (value.found == state::broken) return give_up(mistake_at(value_at + value.size, unbalanced));
      if (is_wanted) add_member(name, value_at, value.size);
      at_ = value_at + value.size;
    }
    return true;
  }

  void add_member(text name, size_t value_at, size_t size) {
    const text list = as_list(repair_json(std::string_view(pending_).substr(value_at, size)));
    if (const char* const cause =
            json_parser().parse_list(list, [&](const json_value& value) { trace_.add_member(name, value); }))
      file_.outcome.note(mistake_at(value_at, cause));
  }

  bool read_activity_block() {
    if (pending_[at_] == ']') {
      ++at_;
      place_ = place::members;
      return true;
    }
    if (pending_[at_] != '"') return give_up(mistake_at(at_, "a block of thread states is no string"));
    const size_t end = pending_.find('"', at_ + 1);
    if (end == npos) return false;
    if (!read_activity_text(rest().substr(1, end - at_ - 1), file_.thread_activity))
      file_.outcome.note("the thread states and samples at byte " + std::to_string(offset_ + at_) + " are corrupt");
    at_ = end + 1;
    return true;
  }

  bool skip_unused_text() {
    at_ = skip_json_text(pending_, at_);
    if (at_ == pending_.size() || pending_[at_] == '\\') return false;
    if (pending_[at_++] == '"') place_ = place::members;
    return true;
  }

  bool read_event() {
    const json_extent event = measure_json_value(rest());
    if (event.found == state::unfinished) return false;
    if (const char* const cause = event.found == state::whole ? decode_event(event.size) : unbalanced) {
      file_.outcome.note(mistake_at(at_++, cause));
      place_ = place::after_damage;
      return true;
    }
    trace_.add(spare_.events);
    at_ += event.size;
    return true;
  }

  /// Goes on at the next object that is an event, however the file is indented, or at a line that starts with `]`.
  bool find_event() {
    for (; at_ + 1 < pending_.size(); ++at_) {
      if (pending_[at_] == '\n' && pending_[at_ + 1] == ']') break;
      if (pending_[at_] != '{') continue;
      const json_extent event = measure_json_value(rest());
      if (event.found == state::unfinished && !is_at_end_) return false;
      if (event.found == state::whole && decode_event(event.size) == nullptr && spare_.events.all()[0].phase != 0)
        break;
    }
    if (at_ + 1 >= pending_.size()) return false;
    place_ = place::events;
    return true;
  }

  /// Returns what is wrong with it, or null.
  const char* decode_event(size_t size) {
    if (spare_.events.decode(as_list(rest().substr(0, size))) == nullptr) return nullptr;
    return spare_.events.decode(as_list(repair_json(rest().substr(0, size))));
  }

  /// It lasts until the next call.
  text as_list(std::string_view value) { return padded_list(value, list_); }

  void finish() {
    if (place_ == place::end && !has_events_) file_.outcome.note("it is JSON, but no trace: it has no \"traceEvents\"");
    // The format lets a bare array do without its closing bracket. Ours has one unless its process was cut off.
    const bool is_ours = std::any_of(file_.processes.begin(), file_.processes.end(),
                                     [](const auto& process) { return process->is_ours(); });
    const bool may_stay_open = is_bare_array_ && place_ == place::events && pending_.empty() && !is_ours;
    file_.outcome.cut_short = place_ != place::end && place_ != place::given_up && !may_stay_open;
  }

  [[nodiscard]] std::string mistake_at(size_t at, const char* cause) const {
    return "it is not valid JSON at byte " + std::to_string(offset_ + at) + ": " + cause;
  }

  bool give_up(const std::string& cause) {
    file_.outcome.note(cause);
    place_ = place::given_up;
    return false;
  }

  static constexpr const char* unbalanced = "its brackets or quotes don't match";

  byte_source& source_;
  std::string carried_;  // From the cut of the last block that was filled.

  saved_file& file_;
  chrome_trace& trace_;
  place place_ = place::start;
  std::string pending_;  // What is being gone through a value at a time.
  size_t at_ = 0;
  uint64_t offset_ = 0;  // Of `pending_` in the file.
  size_t retry_size_ = 0;
  json_block spare_;
  std::string list_;
  bool is_bare_array_ = false;
  bool has_events_ = false;
  bool is_at_end_ = false;
};

}  // namespace

void read_chrome_json(byte_source& source, saved_file& file, unsigned threads) {
  chrome_trace trace(file);
  json_file_reader reader(source, file, trace);
  try {
    read_in_blocks<json_block>(reader, threads);
  } catch (const past_limit& limit) {
    file.outcome.give_up(limit.what());
  }
  trace.finish();
}

}  // namespace tickline::command
