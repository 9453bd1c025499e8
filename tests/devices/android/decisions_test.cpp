// The functions behind Android's branches, compiled for this system.
#include <doctest/doctest.h>

#include <charconv>
#include <random>
#include <tickline/functions/apk.hpp>
#include <tickline/host/platform/android.hpp>
#include <tickline/output/shortest_float.hpp>

#include <support/process.hpp>

namespace {

namespace detail = tickline::detail;
namespace android = detail::android;

std::string fetch_command(const android::app& owner, const char* path) {
  detail::message_text command;
  android::append_fetch_command(command, owner, path);
  return command.data();
}

template <class Float, class Bits>
void compare_with_to_chars(Bits bits) {
  char expected[32];
  char written[24];
  const auto value = __builtin_bit_cast(Float, bits);
  REQUIRE(std::string(written, detail::write_shortest_float(written, bits, sizeof bits == 4)) ==
          std::string(expected, std::to_chars(expected, std::end(expected), value, std::chars_format::general).ptr));
}

}  // namespace

TEST_CASE("an app is app_process with a package's name") {
  CHECK(android::is_app("/system/bin/app_process64", "com.example.chat"));
  CHECK(android::is_app("/system/bin/app_process32", "com.example.chat_2:engine"));
  for (const char* name : {"zygote64", "system_server", "<pre-initialized>", "./app_process64", ""})
    CHECK(!android::is_app("/system/bin/app_process64", name));
  CHECK(!android::is_app("/data/local/tmp/llama.bench", "llama.bench"));
}

TEST_CASE("an app's folder follows from its user and package, unless TMPDIR names it") {
  android::app found{};
  for (const char* tmpdir : {"", "/data/local/tmp", "/cache", "files/cache"}) {
    android::describe_app("com.example.chat:engine", 1'010'234, tmpdir, found);
    CHECK(std::string(found.folder.data()) == "/data/user/10/com.example.chat/cache");
  }
  CHECK(fetch_command(found, "/data/a.ring") ==
        "adb exec-out run-as com.example.chat --user 10 cat /data/a.ring > a.ring");
  CHECK(fetch_command(found, "/sdcard/$(a b).json") == "adb pull '/sdcard/$(a b).json'");

  android::describe_app("org.shared.engine", 10'234, "/mnt/expand/7/user/0/com.example.chat/cache", found);
  CHECK(std::string(found.folder.data()) == "/mnt/expand/7/user/0/com.example.chat/cache");
  CHECK(fetch_command(found, "/a") == "adb exec-out run-as com.example.chat cat /a > a");
}

TEST_CASE("a property is named after its variable, and only a path can be none") {
  CHECK(std::string(android::property_for("TICKLINE_VULKAN_LEVEL").data()) == "debug.tickline.vulkan_level");
  detail::path_text value;
  CHECK(android::interpret_property("TICKLINE_CATEGORIES", "none", value));
  CHECK(std::string(value.data()) == "none");
}

TEST_CASE("an entry is found in a ZIP with a comment, and no damage leads outside the file") {
  const tickline::test::temporary_folder folder;
  tickline::test::write_file(folder / "a.so.txt", "other");
  tickline::test::write_file(folder / "a.so", "the library");
  const char* const pack =
      R"(cd "$0" && printf 'PK\5\6 in a comment that is long enough' | zip -0 -z a.zip a.so.txt a.so)";
  REQUIRE(tickline::test::run({"sh", "-c", pack, folder.path()}).exit_status == 0);
  const std::string zip = tickline::test::read_file(folder / "a.zip");
  const auto find = [](const std::string& bytes, const char* name) {
    const detail::byte_view entry = android::find_stored_entry({bytes.data(), bytes.size()}, name);
    if (entry.size == 0) return std::string();
    REQUIRE((entry.data >= bytes.data() && entry.data + entry.size <= bytes.data() + bytes.size()));
    return std::string(entry.data, entry.size);
  };
  CHECK(find(zip, "a.so") == "the library");
  CHECK(find(zip, "a.s").empty());
  for (size_t index = 0; index < zip.size(); ++index) {
    CHECK(find(zip.substr(0, index), "a.so").empty());
    for (const char byte : {'\0', '\x7F', '\xFF'}) find(std::string(zip).replace(index, 1, 1, byte), "a.so");
  }
}

TEST_CASE("floats are written as std::to_chars writes them") {
  std::mt19937_64 random(1);
  for (uint32_t index = 0; index < 512; ++index) {
    for (const uint32_t bits : {index, index << 23U, (index << 23U) - 1, static_cast<uint32_t>(random())})
      compare_with_to_chars<float>(bits);
    const uint64_t power = uint64_t{index} * 8 << 52U;
    const double ordinary = static_cast<double>(random() % 100'000'000) / (index % 2 == 0 ? 1000 : 1 << index % 30);
    for (const uint64_t bits : {uint64_t{index}, power, power - 1, random(), __builtin_bit_cast(uint64_t, ordinary)})
      compare_with_to_chars<double>(bits);
  }
  for (const double value : {1e23, 9.5, 1e-4, 1e-5, 1e5, 1e6, 1.7976931348623157e308, -2.2250738585072014e-308})
    compare_with_to_chars<double>(__builtin_bit_cast(uint64_t, value));
}
