// A device track, and tickline.h beside the C++ headers.
#include <tickline/tickline.h>

#include <string>
#include <tickline/device.hpp>

void use_device(const std::string& name) {
  tickline::device_track plain(name, 1e9);
  tickline::device_track track(name, 19'200'000, "npu");
  const tickline::device_call call = track.call();
  track.align(0, call.host_ns, tickline::os_clock::now());
  track.add(call, name, 1, 2, "name", name);
  plain.add("span", 1, 2);
  track.flush();
  TICKLINE_BEGIN(span, "span", "name", name);
  tickline_end(span);
}
