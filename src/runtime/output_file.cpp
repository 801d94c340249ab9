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

// A link stays a link, even one whose target does not exist yet.
std::string follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int k = 0; k < most_links && std::filesystem::is_symlink(path, error); ++k) {
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return path.string();
}

}  // namespace

OutputFile::OutputFile(std::string path, bool compress) : path_(std::move(path)) {
  struct stat existing{};
  const bool exists = stat(path_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (!exists || access(path_.c_str(), W_OK) == 0) {
    open_temporary();
    if (exists && descriptor_ >= 0) fchmod(descriptor_, existing.st_mode & ALLPERMS);
  }
  if (descriptor_ < 0) fail();
  // zlib closes its own descriptor, and ours stays for the sync.
  stream_ = gzdopen(dup(descriptor_), compress ? "wb" : "wT");
  if (stream_ == nullptr) fail();
}

void OutputFile::open_temporary() {
  target_ = follow_links(path_);
  const std::filesystem::path folder = std::filesystem::path(target_).parent_path();
  for (int attempt = 0; descriptor_ < 0 && (attempt == 0 || errno == EEXIST); ++attempt) {
    const std::string name =
        folder / (".ferrule-" + std::to_string(getpid()) + "-" + std::to_string(attempt) + ".part");
    descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, usual_permissions);
    if (descriptor_ >= 0) temporary_ = name;
  }
}

void OutputFile::write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (gzclose(std::exchange(stream_, nullptr)) != Z_OK) fail();
  if (temporary_.empty()) return;
  if (fsync(descriptor_) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() {
  const std::string cause = std::generic_category().message(errno);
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
