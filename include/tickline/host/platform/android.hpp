// Where Android differs from Linux. An app is a fork of the zygote: its folder is /, it gets no variables, nobody reads
// its stderr, and it ends by SIGKILL. The decisions come first, and compile on any POSIX system.
#pragma once

#include <signal.h>

#include <tickline/core/atomic.hpp>
#include <tickline/host/options.hpp>

#ifdef __ANDROID__
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/system_properties.h>
#include <unistd.h>
#endif

TICKLINE_DETAIL_BEGIN_COLD_CODE
namespace android {

using name_text = fixed_text<255>;

/// All zeros stands for a program that is no app.
struct app {
  name_text name;  // Its package, perhaps with ":process".
  name_text package;
  fixed_text<511> folder;
  name_text output;  // The same at every start, so that old files don't pile up.
  name_text ring_file;
  uint32_t user;
};

inline text last_part(text path) noexcept {
  while (path.find('/') < path.size) path = path.after(path.find('/') + 1);
  return path;
}

inline bool is_plain(text word, text punctuation) noexcept {
  for (const char letter : word) {
    const bool alphabetic = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
    if (!alphabetic && (letter < '0' || letter > '9') && punctuation.find(letter) == punctuation.size) return false;
  }
  return true;
}

/// The zygote and tools such as `am` are app_process too, but have no package's name in argv[0].
inline bool is_app(text executable, text first_argument) noexcept {
  return last_part(executable).first(11) == "app_process" && first_argument.find('.') < first_argument.size &&
         is_plain(first_argument, "._:");
}

/// Newer systems put the cache folder in TMPDIR. That also finds it on an SD card, and for a process that is not named
/// after its package.
inline void describe_app(text name, uint32_t user_id, text tmpdir, app& found) noexcept {
  found.name.assign(name);
  found.user = user_id / 100'000;
  if (tmpdir.first(1) == "/" && tmpdir.size > 6 && last_part(tmpdir) == "cache") {
    found.package.assign(last_part(tmpdir.first(tmpdir.size - 6)));
    found.folder.assign(tmpdir);
  } else {
    found.package.assign(name.first(name.find(':')));
    found.folder.assign("/data/user/", found.user, "/", found.package, "/cache");
  }
  name_text stem;
  for (const char& letter : name) stem.append(letter == ':' ? "-" : text(&letter, 1));
  found.output.assign(stem, ".json");
  found.ring_file.assign(stem, ".ring");
}

/// debug.tickline.buffer_mb from TICKLINE_BUFFER_MB.
inline fixed_text<63> property_for(text variable) noexcept {
  fixed_text<63> name;
  name.append("debug.tickline.");
  for (const char letter : variable.after(variable.find('_') + 1)) {
    const char lower = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    name.append(text(&lower, 1));
  }
  return name;
}

/// A property can't be removed, only emptied. So an empty one is not set, and "none" stands for an empty path.
inline bool interpret_property(text variable, text property, path_text& value) noexcept {
  const bool path = variable == "TICKLINE_OUTPUT" || variable == "TICKLINE_RING_FILE";
  if (property.size != 0) value.assign(path && property == "none" ? text() : property);
  return property.size != 0;
}

/// For the host's shell: `adb exec-out` quotes for the device's.
inline void append_quoted(message_text& command, text word) noexcept {
  const char* const quote = is_plain(word, "._-/") ? "" : "'";
  command.append(quote);
  for (const char& letter : word) command.append(letter == '\'' ? "'\\''" : text(&letter, 1));
  command.append(quote);
}

/// `run-as` reaches an app's own folders, and `adb pull` its part of the shared storage.
inline void append_fetch_command(message_text& command, const app& owner, text path) noexcept {
  const bool shared = path.first(8) == "/sdcard/" || path.first(9) == "/storage/";
  if (shared) return append_quoted(command.append("adb pull "), path);
  append_quoted(command.append("adb exec-out run-as "), owner.package);
  if (owner.user != 0) command.append(" --user ", owner.user);
  append_quoted(command.append(" cat "), path);
  append_quoted(command.append(" > "), last_part(path));
}

/// ART blocks these on every thread, and waits for them on one of its own.
constexpr bool art_keeps(int64_t signal_number) noexcept {
  return signal_number == SIGUSR1 || signal_number == SIGQUIT;
}

}  // namespace android

#ifdef __ANDROID__

namespace android {

// A weak reference keeps a static program linking.
static void* open_library(const char*, int) __attribute__((weakref("dlopen")));
static void* find_symbol(void*, const char*) __attribute__((weakref("dlsym")));

struct surroundings {
  app own;
  int (*write_log)(int priority, const char* tag, const char* line);
  bool known;
};
TICKLINE_DETAIL_LOCAL inline surroundings module_surroundings{};

/// A module first asks while it is loaded, so later calls may come from any thread or signal handler.
TICKLINE_DETAIL_LOCAL inline const surroundings& look_around() noexcept {
  surroundings& found = module_surroundings;
  if (load_acquire(found.known)) return found;
  char name[256] = {};
  const int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);  // NOLINT(cppcoreguidelines-pro-type-vararg)
  const bool named = file >= 0 && ::read(file, name, sizeof name - 1) > 0;
  if (file >= 0) close(file);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (named && is_app(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), name)) {
    describe_app(name, getuid(), getenv("TMPDIR"), found.own);  // NOLINT(concurrency-mt-unsafe)
    // Every app has this library loaded. Asking for it by name spares the user a -llog.
    void* const library = open_library != nullptr ? open_library("liblog.so", RTLD_NOW) : nullptr;
    if (library != nullptr)
      found.write_log = reinterpret_cast<decltype(found.write_log)>(find_symbol(library, "__android_log_write"));
  }
  store_release(found.known, true);
  return found;
}

}  // namespace android

constexpr bool has_apps = true;

/// SELinux refuses hard links to apps and to the shell, so a file that was made without a name could never get one.
constexpr bool may_link_files = false;

/// Bionic's exit() runs no library's destructor functions, and the executable's before its static destructors.
/// An exit handler that is added before a module's static constructors comes after their destructors.
constexpr bool leaves_by_exit_handler = true;

/// Empty outside an app.
TICKLINE_DETAIL_LOCAL inline text app_name() noexcept { return android::look_around().own.name; }
/// Where relative paths start; empty outside an app.
TICKLINE_DETAIL_LOCAL inline text app_folder() noexcept { return android::look_around().own.folder; }

TICKLINE_DETAIL_LOCAL inline text default_output() noexcept {
  return app_name().size != 0 ? text(android::look_around().own.output) : "trace-%p.json";
}
TICKLINE_DETAIL_LOCAL inline text default_ring_file() noexcept { return android::look_around().own.ring_file; }

/// `adb pull` reads an app's shared storage as a member of its group. The app's folders keep others out.
TICKLINE_DETAIL_LOCAL inline uint32_t ring_file_mode() noexcept { return app_name().size != 0 ? 0640 : 0600; }

/// What stands in for a variable that is not set. Returns false if that isn't set either.
inline bool read_property(const char* variable, path_text& value) noexcept {
  char property[PROP_VALUE_MAX] = {};
  if (text(variable).first(9) == "TICKLINE_") __system_property_get(android::property_for(variable).data(), property);
  return android::interpret_property(variable, property, value);
}

/// For a message about an option's value: the variable's name, or the property's.
inline fixed_text<63> source_of_option(const char* variable) noexcept {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  return getenv(variable) != nullptr ? fixed_text<63>().append(variable) : android::property_for(variable);
}

/// An entry for each line. Returns false outside an app.
TICKLINE_DETAIL_LOCAL inline bool write_to_logcat(text lines) noexcept {
  constexpr int information = 4;  // ANDROID_LOG_INFO
  const auto write_log = android::look_around().write_log;
  if (lines.first(10) == "tickline: ") lines = lines.after(10);  // The tag says so.
  for (; write_log != nullptr && lines.size != 0; lines = lines.after(lines.find('\n') + 1)) {
    write_log(information, "tickline", message_text().append(lines.first(lines.find('\n'))).data());
  }
  return write_log != nullptr;
}

TICKLINE_DETAIL_LOCAL void write_message(text message) noexcept;  // host/messages.hpp defines it.

/// Says nothing outside an app, or if the command would not fit into a message.
TICKLINE_DETAIL_LOCAL inline void tell_how_to_fetch(text path) noexcept {
  if (app_name().size == 0) return;
  message_text line;
  android::append_fetch_command(line.append("to fetch it: "), android::look_around().own, path);
  if (!line.cut()) write_message(line);
}

/// Null if the system leaves this dump signal to the program.
TICKLINE_DETAIL_LOCAL inline const char* choices_if_signal_is_kept(int64_t number) noexcept {
  return android::art_keeps(number) && app_name().size != 0
             ? "USR2, HUP or a real-time signal's number in an app, where ART keeps USR1 and QUIT"
             : nullptr;
}

/// The linker gives every process this handler, which has a tombstone written and then kills. It is also the one for
/// the signal that Bionic reserves for debuggerd, which tells it from a handler that may repair the fault.
inline bool is_debuggerd_handler(void (*handler)(int)) noexcept {
  struct sigaction reserved {};
  return sigaction(__SIGRTMIN + 3, nullptr, &reserved) == 0 && reserved.sa_handler == handler;
}

#endif

TICKLINE_DETAIL_END_COLD_CODE
