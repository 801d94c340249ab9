#include "runtime/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <ferrule/runtime/error.hpp>
#include <filesystem>
#include <system_error>
#include <utility>

namespace ferrule::detail {
namespace {

constexpr mode_t usual_permissions = 0666;
constexpr const char* own_descriptors = "/proc/self/fd/";

namespace fs = std::filesystem;

// Whether the path is an entry of /proc/PID/fd, where /dev/stdout and /dev/fd/N lead.
bool names_descriptor(const fs::path& path) {
  std::error_code error;
  const fs::path folder = fs::canonical(path.parent_path(), error);
  return folder.filename() == "fd" && folder.string().starts_with("/proc/");
}

// A link stays a link, even one whose target does not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int k = 0; k < most_links && fs::is_symlink(path, error) && !names_descriptor(path); ++k) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

// A copy of our own descriptor shares its position, so what the program prints stays in order.
int continue_descriptor(const fs::path& path) {
  std::error_code error;
  if (!fs::equivalent(path.parent_path(), own_descriptors, error))
    return open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  const int descriptor = std::stoi(path.filename());
  if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
    errno = EBADF;
    return -1;
  }
  (void)std::fflush(stdout);
  return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
}

}  // namespace

OutputFile::OutputFile(std::string path, bool compress) : path_(std::move(path)) {
  const fs::path target = follow_links(path_);
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists && (S_ISREG(existing.st_mode) || S_ISSOCK(existing.st_mode)) &&
      names_descriptor(target)) {
    descriptor_ = continue_descriptor(target);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (exists ? access(path_.c_str(), W_OK) == 0 : errno == ENOENT && !path_.empty()) {
    target_ = target;
    open_temporary();
    if (exists && descriptor_ >= 0) fchmod(descriptor_, existing.st_mode & ALLPERMS);
  }
  if (descriptor_ < 0) fail();
  // zlib closes its own descriptor, and ours stays for the sync.
  stream_ = gzdopen(dup(descriptor_), compress ? "wb" : "wT");
  if (stream_ == nullptr) fail();
}

// A file with no name vanishes however the process ends. NFS, for one, has no such files.
void OutputFile::open_temporary() {
  const fs::path folder = fs::path(target_).parent_path() / ".";
  if (access(own_descriptors, X_OK) == 0)
    descriptor_ = open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, usual_permissions);
  if (descriptor_ >= 0) return;
  name_temporary([&](const char* name) {
    descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, usual_permissions);
    return descriptor_ >= 0;
  });
}

// Tries names beside the target until `create` finds a free one.
bool OutputFile::name_temporary(const std::function<bool(const char*)>& create) {
  for (int attempt = 0; attempt == 0 || errno == EEXIST; ++attempt) {
    const std::string name = fs::path(target_).replace_filename(
        ".ferrule-" + std::to_string(getpid()) + "-" + std::to_string(attempt) + ".part");
    cleanup_.emplace(name);
    if (!create(name.c_str())) continue;
    temporary_ = name;
    return true;
  }
  return false;
}

void OutputFile::write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (gzclose(std::exchange(stream_, nullptr)) != Z_OK) fail();
  if (target_.empty()) return;
  if (fsync(descriptor_) != 0) fail();
  const auto link_as = [nameless =
                            own_descriptors + std::to_string(descriptor_)](const char* name) {
    return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  };
  // Only a rename can replace a file.
  if (temporary_.empty() && link_as(target_.c_str())) return;
  if (temporary_.empty() && !name_temporary(link_as)) fail();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() {
  const std::string cause =
      errno == ENOENT ? "its folder does not exist" : std::generic_category().message(errno);
  discard();
  throw FileError(path_ + ": cannot write: " + cause);
}

void OutputFile::discard() noexcept {
  if (stream_ != nullptr) gzclose(std::exchange(stream_, nullptr));
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  if (!temporary_.empty()) unlink(temporary_.c_str());
  temporary_.clear();
}

}  // namespace ferrule::detail
