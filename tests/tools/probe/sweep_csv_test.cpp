#include "sweep_csv.hpp"

#include <doctest/doctest.h>

#include "random.hpp"

namespace {

using namespace gpu_probe;

constexpr const char* clean = "nthread,ngrp,nreg,niter,t (us)\n1,1,16,21539,997.120\n1,1056,240,2000,7038.300\n";

// The sweep as we would write it, or the reason that it is refused.
std::string read(const std::string& text) {
  try {
    return sweep_to_csv(sweep_from_csv(text));
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

std::string read_rows(const std::string& rows) { return read("nthread,ngrp,nreg,niter,t (us)\n" + rows); }

TEST_CASE("a sweep that a spreadsheet saved again reads as the clean one") {
  for (const std::string text : {
           clean,
           "\ufeffnthread,ngrp,nreg,niter,t (us)\r\n1,1,16,21539,997.12\r\n1,1056,240,2000,7038.3",
           "nthread,ngrp,nreg,niter,t (us)\r1,1,16,21539,997.12\r1,1056,240,2000,7038.3\r",
           "sep=;\nnthread;ngrp;nreg;niter;t (us)\n1;1;16;21539;997,12\n1;1056;240;2000;7038,3\n",
           "nthread;ngrp;nreg;niter;t (us)\n1;1;16;21.539;997,120\n1;1.056;240;2.000;7.038,300\n",
           "nthread;ngrp;nreg;niter;t (us)\n1;1;16;21\u202f539;997,12\n1;1\u00a0056;240;2 000;7 038,3\n",
           "nthread\tngrp\tnreg\tniter\tt (us)\n1\t1\t16\t21539\t997.12\n1\t1056\t240\t2000\t7038.3\n",
           "nthread,ngrp,nreg,niter,t (us)\n1,1,16,\"21,539\",997.12\n1,\"1,056\",240,\"2,000\",\"7,038.30\"\n",
           "nthread,ngrp,nreg,niter,t (us)\n1,1,16,21539,\"997,12\"\n1,1056,240,2000,\"7038,3\"\n",
           "nthread,ngrp,nreg,niter,t (us)\n1.0,1.00,16.000,2.1539E+04,9.9712e2\n1,1056,240,2E3,+7038.3\n",
           "My 5\" phone,,\n\n\"NThread\", ngrp ,NREG,niter,t (\u00b5s),,\n,,,,\n1, 1, 16, 21539, 997.12,,\n\n"
           "# second run\n1,1056,240,2000,7038.3\n,,,,,\n",
           ",t (us),remark,niter,nreg,ngrp,nthread\n0,997.12,\"a, "
           "\"\"b\"\"\nc\",21539,16,1,1\n1,7038.3,,2000,240,1056,1\n",
           "nthread,ngrp,nreg,niter,t (us)\n1,1,16,21539,997.12\nnthread,ngrp,nreg,niter,t "
           "(us)\n1,1056,240,2000,7038.3\n",
       }) {
    CAPTURE(text);
    CHECK(read(text) == clean);
  }
}

TEST_CASE("a refusal names the line and the cause") {
  const std::string not_a_time = "; expected microseconds above zero, such as 12.5";
  const std::string not_a_count = "; expected a whole number from 1 to 4294967295";
  for (const char* time : {"0", "-5", "nan", "inf", "1e999", "0x10", "#DIV/0!", "12 us", "1.2.3", "3-Jan", "1 2"}) {
    CHECK(read_rows(std::string("1,1,1,9,2.5\n\n1,1,2,9,") + time) ==
          std::string("line 4: t (us) is '") + time + "'" + not_a_time);
  }
  for (const char* count : {"0", "1.5", "-1", "4294967296", "#N/A", "Total"}) {
    CHECK(read_rows(count + std::string(",1,1,9,2.5")) ==
          std::string("line 2: nthread is '") + count + "'" + not_a_count);
  }
  CHECK(read_rows("1,1,1,9,2.5\n1,1,2,9,\"3,5\"") == "line 3: t (us) is '3,5'" + not_a_time);
  CHECK(read_rows("1,1,1,9") == "line 2: t (us) is empty");
  CHECK(read_rows("1,1,1,9,2,5") == "line 2: 6 cells under a header of 5; is there a comma inside a number?");
  CHECK(read_rows("1,1,1,9,2\n1,1,\"2,9,3\n") == "line 3: a quotation mark is never closed");
  CHECK(read_rows("") == "line 1: the header has no measurements under it");
  CHECK(read("title\nnthread,ngrp,nreg,niter,t (ms)\n1,1,1,9,2") == "line 2: no column is named 't (us)'");
  CHECK(read("nthread,ngrp,nreg,nreg,niter,t (us)\n") == "line 1: two columns are named 'nreg'");
  CHECK(read("1,1,1,9,2.5\n").rfind("line 1: no header", 0) == 0);
  CHECK(read(std::string("\xff\xfen\0t\0", 6)).rfind("line 1: not UTF-8", 0) == 0);
  CHECK(read(std::string(largest_sweep_bytes + 1, '\n')) == "larger than the limit of 8 MiB for a sweep");
}

TEST_CASE("a number that reads two ways is not guessed at") {
  CHECK(read("nthread;ngrp;nreg;niter;t (us)\n1;1;1;9;7\n1;1;2;9;1,234\n")
            .rfind("line 3: t (us) is '1,234', which may", 0) == 0);
  CHECK(sweep_from_csv("nthread;ngrp;nreg;niter;t (us)\n1;1;1;9;1,234\n1;1;2;9;7,5\n")[0].time_us == 1.234);
  CHECK(sweep_from_csv("nthread;ngrp;nreg;niter;t (us)\n1;1;1;9;1,234\n1;1;2;9;7.5\n")[0].time_us == 1234);
  CHECK(sweep_from_csv("nthread,ngrp,nreg,niter,t (us)\n1,1,1,9,1.234\n")[0].time_us == 1.234);
}

TEST_CASE("what is written is read back exactly, with and without the driver's count") {
  seeded_random random(7);
  for (const double driver_chance : {0.0, 0.5, 1.0}) {
    sweep rows;
    for (int row = 0; row < 200; ++row) {
      rows.push_back({1, random.count(1, 65'535), random.count(1, 512), random.count(1, 1U << 30U),
                      random.count(1, 2'000'000'000) / 1000.0,
                      random.chance(driver_chance) ? random.count(1, 255) : 0});
    }
    const std::string text = sweep_to_csv(rows);
    CHECK((text.find("driver_nreg") != std::string::npos) == (driver_chance > 0));
    const sweep again = sweep_from_csv(text);
    CHECK(std::equal(rows.begin(), rows.end(), again.begin(), again.end(),
                     [](const measurement& left, const measurement& right) {
                       return left.groups == right.groups && left.variables == right.variables &&
                              left.iterations == right.iterations && left.time_us == right.time_us &&
                              left.driver_registers == right.driver_registers;
                     }));
  }
}

}  // namespace
