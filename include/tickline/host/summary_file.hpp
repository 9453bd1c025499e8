// A summary's way to a file, or to stderr.
#pragma once

#include <tickline/host/paths.hpp>
#include <tickline/host/settings.hpp>
#include <tickline/output/summary_writer.hpp>
#include <tickline/report/totals.hpp>

TICKLINE_DETAIL_BEGIN_COLD_CODE

class summary_file : immovable {
 public:
  [[nodiscard]] bool to_terminal() const noexcept { return path == "stderr"; }

  TICKLINE_DETAIL_LOCAL void write(totals& source) noexcept {
    if (!to_terminal()) file.open(path, file_mode::replace, next_file_serial());
    if (file.error() == 0 && !source.read(&write_report, this)) file.fail(ENOMEM);
    file.commit();
  }

  path_text path;
  output_file file;

 private:
  TICKLINE_DETAIL_LOCAL static void write_report(void* context, summary_rows& source) noexcept {
    auto& self = *static_cast<summary_file*>(context);
    summary_format format = self.to_terminal() ? summary_format::terminal : summary_format::text;
    if (ends_with(self.path, ".csv")) format = summary_format::csv;
    if (ends_with(self.path, ".json")) format = summary_format::json;
    const paged<summary_writer> writer(byte_sink{&write_bytes, &self}, source);
    if (!writer) return self.file.fail(ENOMEM);
    writer->write(format);
  }

  TICKLINE_DETAIL_LOCAL static void write_bytes(void* context, text bytes) noexcept {
    auto& self = *static_cast<summary_file*>(context);
    if (self.to_terminal()) return write_to_stderr(bytes);
    self.file.write(bytes);
  }
};

TICKLINE_DETAIL_END_COLD_CODE
