// Run-time counter names, memory pools and scopes with metrics.
#include <string>
#include <tickline/metrics.hpp>

void use_marks(const std::string& name) {
  TICKLINE_SCOPE_WITH(tickline::thread_cpu_time, "one");
  TICKLINE_SCOPE_WITH((tickline::thread_cpu_time, tickline::page_faults), "two", "name", name);
  tickline::add_span(name, tickline::os_clock::now(), tickline::os_clock::now(), "name", name);
  TICKLINE_COUNTER_DYNAMIC(name, 1);
  TICKLINE_ALLOCATE(&name, 16, "device");
  TICKLINE_FREE(&name, 16, name);
}
