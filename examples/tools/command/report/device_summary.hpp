// What `tickline run` ends with: device work by time, and how busy each queue was.
#pragma once

#include <memory>
#include <string>

#include "consumer.hpp"

namespace tickline::command {

class device_summary : immovable {
 public:
  device_summary();
  ~device_summary();

  /// It lasts as long as this object. The batches of several processes may take turns, each whole.
  event_sink& add_process();

  /// Once, at the end. It fits the terminal on stderr, and is empty if no device did any work.
  std::string text();

 private:
  class filter;  // NOLINT(cppcoreguidelines-virtual-class-destructor): nothing destroys it as an event_sink.
  struct state;

  std::unique_ptr<state> state_;
};

}  // namespace tickline::command
