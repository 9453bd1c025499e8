#include "trace_output.hpp"

#include <stdexcept>
#include <tickline/output/chrome_json.hpp>
#include <tickline/output/json_list.hpp>
#include <tickline/output/perfetto.hpp>
#include <utility>

#include "sampling/activity_formats.hpp"

namespace tickline::command {
namespace {

bool has_ending(std::string_view path, std::string_view ending) {
  return path.size() >= ending.size() && path.substr(path.size() - ending.size()) == ending;
}

}  // namespace

trace_output::format trace_output::format_of(const std::string& path) {
  const std::string plain = path.substr(0, path.size() - (has_ending(path, ".gz") ? 3 : 0));
  if (has_ending(plain, ".pftrace") || has_ending(plain, ".perfetto-trace")) return format::protobuf;
  if (has_ending(plain, ".json") || path == "-") return format::json;
  if (has_ending(plain, ".tickline")) return format::blocks;
  throw std::runtime_error("cannot write " + path +
                           ": its name must end in .json or .pftrace, with or without .gz, or in .tickline");
}

struct trace_output::process_writer {
  static void write(void* context, text bytes) {
    auto& self = *static_cast<process_writer*>(context);
    if (!self.is_ending) return self.output.add_events(bytes);
    self.ending.append(view_of(bytes));
  }

  explicit process_writer(trace_output& owner) : output(owner) {
    byte_sink sink{&write, this};
    bool streamed = false;
    output.format_ == format::protobuf ? protobuf.create(sink, streamed) : json.create(sink, streamed);
    if (!protobuf && !json) throw std::bad_alloc();
  }

  [[nodiscard]] trace_writer& writer() const { return json ? static_cast<trace_writer&>(*json) : *protobuf; }

  trace_output& output;
  paged<chrome_json_writer> json{nullptr};
  paged<perfetto_writer> protobuf{nullptr};
  bool is_ending = false;
  std::string ending;
};

trace_output::trace_output(const std::string& path)
    : path_(path), format_(format_of(path)), file_(std::make_unique<background_file>(path)) {
  if (format_ == format::json) file_->write("{\"traceEvents\":[");
  if (format_ == format::blocks) file_->write(block_file_opening);
}

trace_output::~trace_output() = default;

void trace_output::add_activity(const std::shared_ptr<const activity>& added) {
  written_.has_activity = true;
  if (format_ != format::blocks) return activities_.push_back(added);
  added->each_block([this](std::string_view block) { add_events(packer_.pack(block_kind::activity, block)); });
}

event_sink& trace_output::open_process(const process_facts& process) {
  uint32_t id = process.process_id;
  while (!process_ids_.insert(id).second) id = next_spare_id_++;
  if (format_ == format::blocks) {
    process_facts shown = process;
    shown.process_id = id;
    shown.start.origin_ns = start_.origin_for(process.start);
    auto log = std::make_unique<event_log>(shown, id, packer_, [this](text block) { add_events(block); });
    event_sink& sink = *log;
    open_logs_[&sink] = std::move(log);
    return sink;
  }
  auto added = std::make_unique<process_writer>(*this);
  trace_writer& writer = added->writer();
  writer.share_file({static_cast<uint32_t>(process_ids_.size()), id, start_.origin_for(process.start)});
  open_[&writer] = std::move(added);
  return writer;
}

template <class Writer>
void trace_output::count(const Writer& closed) {
  ++written_.processes;
  written_.events += closed.event_count();
  written_.lost_events += closed.batch().lost_events;
  written_.unmatched_link_ends += closed.batch().unmatched_link_ends;
}

void trace_output::close_process(event_sink& sink) {
  if (const auto log = open_logs_.extract(&sink)) {
    if (!log.mapped()->has_content()) return;
    log.mapped()->finish();
    return count(*log.mapped());
  }
  const std::unique_ptr<process_writer> closed = std::move(open_.extract(&sink).mapped());
  trace_writer& writer = closed->writer();
  if (!writer.has_content()) return;
  closed->is_ending = format_ == format::json;
  writer.finish(false);
  count(writer);
  if (written_.processes == 1) {
    first_process_id_ = writer.batch().process_id;
    first_other_data_ = std::move(closed->ending);
  } else if (format_ == format::json) {
    add_other_data(writer.batch().process_id, closed->ending);
  }
}

void trace_output::finish() {
  std::string ending;
  const auto gather = [&](std::string_view bytes) {
    if (ending.append(bytes).size() >= 65536) file_->write(std::exchange(ending, {}));
  };
  if (format_ == format::json) {
    if (written_.processes > 1) add_other_data(first_process_id_, first_other_data_);
    json_list sums;
    sums.add("origin_ns", std::to_string(start_.origin_ns)).add("lost_events", written_.lost_events);
    sums.add("unmatched_link_ends", written_.unmatched_link_ends);
    file_->write("\n],\"displayTimeUnit\":\"ns\",\"otherData\":" +
                 (written_.processes == 1 ? first_other_data_ : sums.object()));
    write_activity_json(activities_, start_.origin_ns, gather);
    ending += "}\n";
  }
  if (format_ == format::protobuf) write_activity_protobuf(activities_, gather);
  file_->write(ending);
  file_->commit();
}

std::string trace_output::describe() const { return describe_trace(path_, written_); }

std::string describe_trace(const std::string& path, const trace_output::counts& written) {
  std::string line = "wrote " + std::to_string(written.events) + " events";
  if (written.events == 0 && written.has_activity) line = "wrote the threads' activity";
  if (written.processes > 1) line += " of " + std::to_string(written.processes) + " processes";
  line += " to " + (path == "-" ? "the standard output" : path);
  line += has_ending(path, ".tickline") ? "; `tickline report` adds it up, and `tickline convert` makes a trace for a "
                                          "viewer, of a part with --from and --to"
                                        : "; open it at https://ui.perfetto.dev";
  if (written.lost_events != 0) line += "; " + std::to_string(written.lost_events) + " events were lost";
  if (written.unmatched_link_ends != 0)
    line += "; " + std::to_string(written.unmatched_link_ends) + " ends of arrows or async spans had no partner";
  return line;
}

/// In JSON a comma comes before each event, and the file's first has none.
void trace_output::add_events(text bytes) {
  file_->write(bytes.after(format_ != format::json || event_bytes_ != 0 ? 0 : 1));
  event_bytes_ += bytes.size;
  if (progress_) progress_->show(event_bytes_);
}

void trace_output::add_other_data(uint32_t process_id, const std::string& object) {
  add_events(",\n{\"ph\":\"M\",\"name\":\"other_data\",\"pid\":" + std::to_string(process_id) +
             ",\"tid\":0,\"args\":" + object + "}");
}

}  // namespace tickline::command
