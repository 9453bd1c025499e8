#include <support/trace.hpp>

#include <algorithm>
#include <map>
#include <tuple>

#include <support/files.hpp>

namespace tickline::test {
namespace {

std::string text_or_empty(const json& event, std::string_view key) {
  return event.contains(key) ? event[key].string() : std::string();
}

auto position(const span& at) { return std::tie(at.pid, at.tid, at.begin_ns); }

bool same_track(const span& a, const span& b) { return a.pid == b.pid && a.tid == b.tid; }

span place_of(const json& event) {
  span place;
  place.pid = event["pid"].integer();
  place.tid = event["tid"].integer();
  place.begin_ns = to_ns(event["ts"]);
  return place;
}

span read_span(const json& event) {
  span result = place_of(event);
  result.name = event["name"].string();
  result.category = text_or_empty(event, "cat");
  result.end_ns = result.begin_ns + to_ns(event["dur"]);
  if (event.contains("args")) result.args = event["args"];
  if (result.tid <= 0 || result.tid >= 1LL << 31) throw breach("tid " + event["tid"].literal + " is out of range");
  if (result.duration_ns() == 0) throw breach("'" + result.name + "' has no duration");
  return result;
}

// The sort is stable, so a child that starts with its parent but was written before it is caught.
void nest(std::vector<span>& spans) {
  const auto earlier = [](const span& a, const span& b) { return position(a) < position(b); };
  // A span is slow to move, so the sort moves references.
  std::vector<std::reference_wrapper<span>> order(spans.begin(), spans.end());
  std::stable_sort(order.begin(), order.end(), earlier);
  std::vector<span> sorted;
  sorted.reserve(spans.size());
  for (span& each : order) sorted.push_back(std::move(each));
  spans = std::move(sorted);

  const span* open = nullptr;
  for (span& next : spans) {
    while (open && (!same_track(*open, next) || open->end_ns < next.begin_ns)) open = open->parent;
    if (open && next.end_ns >= open->end_ns) {
      throw breach("'" + next.name + "' at " + std::to_string(next.begin_ns) + " ns touches, overlaps or outlasts '" +
                   open->name + "'");
    }
    next.parent = open;
    open = &next;
  }
}

const span* enclosing(const std::vector<span>& spans, const json& flow) {
  const span place = place_of(flow);
  const auto after = std::partition_point(spans.begin(), spans.end(),
                                          [&](const span& other) { return position(other) <= position(place); });
  const span* found = after == spans.begin() ? nullptr : &after[-1];
  while (found && found->end_ns < place.begin_ns) found = found->parent;
  if (!found || !same_track(*found, place))
    throw breach("flow " + flow["id"].literal + " has an end outside every span");
  return found;
}

std::string flow_key(const json& flow) {
  return text_or_empty(flow, "cat") + '\n' + text_or_empty(flow, "name") + '\n' + flow["id"].literal;
}

std::map<std::string, const json*> by_flow_key(const std::vector<const json*>& flows) {
  std::map<std::string, const json*> result;
  for (const json* flow : flows) {
    if (!result.emplace(flow_key(*flow), flow).second) {
      throw breach("flow id " + (*flow)["id"].literal + " serves two arrows");
    }
  }
  return result;
}

void link_arrows(trace& result) {
  const auto heads = result.with_phase("f");
  const auto tails = by_flow_key(result.with_phase("s"));
  by_flow_key(heads);
  for (const json* head : heads) {
    const auto tail = tails.find(flow_key(*head));
    if (tail == tails.end() || to_ns((*tail->second)["ts"]) > to_ns((*head)["ts"]) ||
        text_or_empty(*head, "bp") != "e") {
      throw breach("flow " + (*head)["id"].literal + " has no earlier start, or lacks bp=e");
    }
    result.arrows.push_back({enclosing(result.spans, *tail->second), enclosing(result.spans, *head)});
  }
}

void check_other_event(const json& event) {
  const std::string& phase = event["ph"].string();
  if (phase == "B" || phase == "E") throw breach("spans must be X events");
  if (phase != "M") to_ns(event["ts"]);
  if (phase == "C") {
    for (const json& value : event["args"].items) value.number();
  }
}

void check_envelope(const json& root, trace& result) {
  if (root.type == json::kind::array) return;
  if (root["displayTimeUnit"].string() != "ns") throw breach("displayTimeUnit must be ns");
  result.other_data = root["otherData"];
  result.other_data["lost_events"].integer();
  result.other_data["origin_ns"].string();
  if (root["traceEvents"].type != json::kind::array) throw breach("traceEvents must be an array");
}

void close_array(std::string& text) {
  text.erase(text.find_last_not_of(" \r\n") + 1);
  if (text.empty() || text.front() != '[' || text.back() == ']') return;
  if (text.back() == ',') text.pop_back();
  text += ']';
}

template <class Item, class Predicate>
std::vector<const Item*> select(const std::vector<Item>& items, Predicate wanted) {
  std::vector<const Item*> result;
  for (const Item& item : items) {
    if (wanted(item)) result.push_back(&item);
  }
  return result;
}

}  // namespace

std::int64_t to_ns(const json& microseconds) {
  const std::string& text = microseconds.literal;
  const std::size_t point = std::min(text.find('.'), text.size());
  std::string decimals = text.substr(std::min(point + 1, text.size()));
  const bool plain = microseconds.type == json::kind::number && text.find_first_of("-eE") == std::string::npos;
  if (plain && decimals.size() <= 3 && point <= 13) {
    decimals.resize(3, '0');
    const std::int64_t ns = std::stoll(text.substr(0, point) + decimals);
    if (ns < 1LL << 52) return ns;
  }
  throw breach("time " + text + " is negative, finer than 1 ns or too large to stay exact");
}

std::string span::path() const { return parent ? parent->path() + '/' + name : name; }

std::vector<const span*> trace::named(std::string_view name) const {
  return select(spans, [&](const span& each) { return each.name == name; });
}

std::vector<const span*> trace::in_category(std::string_view category) const {
  return select(spans, [&](const span& each) { return each.category == category; });
}

std::vector<const span*> trace::children(const span& parent) const {
  return select(spans, [&](const span& each) { return each.parent == &parent; });
}

const span& trace::only(std::string_view name) const {
  const auto found = named(name);
  if (found.size() != 1) throw breach(std::to_string(found.size()) + " spans are named '" + std::string(name) + "'");
  return *found.front();
}

std::vector<const json*> trace::with_phase(std::string_view phase, std::string_view name) const {
  return select(events, [&](const json& event) {
    return event["ph"].string() == phase && (name.empty() || text_or_empty(event, "name") == name);
  });
}

std::string trace::track_name(const span& on_track) const {
  std::string name;
  for (const json* event : with_phase("M", "thread_name")) {
    if ((*event)["pid"].integer() == on_track.pid && (*event)["tid"].integer() == on_track.tid) {
      name = (*event)["args"]["name"].string();
    }
  }
  return name;
}

trace parse_trace(std::string text, ending end) {
  if (end == ending::cut_short) close_array(text);
  trace result;
  const json root = parse_json(text, "traceEvents", [&](json& event) {
    if (event["ph"].string() == "X") {
      result.spans.push_back(read_span(event));
    } else {
      check_other_event(event);
      result.events.push_back(std::move(event));
    }
  });
  check_envelope(root, result);
  nest(result.spans);
  link_arrows(result);
  return result;
}

trace load_trace(const std::string& path, ending end) { return parse_trace(read_file(path), end); }

}  // namespace tickline::test
