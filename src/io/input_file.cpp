#include "io/input_file.hpp"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <ferrule/runtime/error.hpp>
#include <system_error>

#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

constexpr unsigned read_size = 1U << 18;

}  // namespace

void InputFile::Close::operator()(gzFile_s* stream) const { gzclose(stream); }

InputFile::InputFile(std::string path)
    : path_(std::move(path)), stream_(gzopen(path_.c_str(), "rbe")) {
  if (!stream_) fail(0, "cannot open: " + std::generic_category().message(errno));
  gzbuffer(stream_.get(), read_size / 2);
  struct stat facts{};
  if (stat(path_.c_str(), &facts) == 0 && S_ISREG(facts.st_mode)) size_on_disk_ = facts.st_size;
}

void InputFile::widen(std::size_t bytes) {
  if (start_ > 0) std::copy(buffer_.data() + start_, buffer_.data() + end_, buffer_.data());
  end_ -= start_;
  start_ = 0;
  while (end_ < bytes && !reaches_end_) {
    if (buffer_.size() < end_ + read_size) buffer_.resize(end_ + read_size);
    const Index wanted = smaller<Index>(read_size, end_byte_ - gztell(stream_.get()));
    const int count = gzread(stream_.get(), buffer_.data() + end_, static_cast<unsigned>(wanted));
    const int system_error = errno;
    int status = Z_OK;
    gzerror(stream_.get(), &status);
    if (status == Z_ERRNO) fail(0, "cannot read: " + std::generic_category().message(system_error));
    if (status == Z_BUF_ERROR) fail(0, "the gzip stream is cut short");
    if (status != Z_OK) fail(0, "the gzip stream is damaged");
    end_ += count;
    reaches_end_ = count < static_cast<int>(read_size);
  }
}

std::string_view InputFile::take(std::size_t bytes, std::vector<char>& holder) {
  const std::string_view whole = window();
  const std::string_view rest = whole.substr(bytes);
  holder.swap(buffer_);
  if (buffer_.size() < rest.size()) buffer_.resize(rest.size());
  std::ranges::copy(rest, buffer_.begin());
  start_ = 0;
  end_ = rest.size();
  return whole.substr(0, bytes);
}

void InputFile::seek(Index position, Index end) {
  if (gzseek(stream_.get(), position, SEEK_SET) < 0) fail(0, "cannot go back in a pipe");
  start_ = end_ = 0;
  reaches_end_ = false;
  first_byte_ = position;
  end_byte_ = end;
}

Index InputFile::position() const { return gztell(stream_.get()) - std::ssize(window()); }

bool InputFile::is_compressed() const { return gzdirect(stream_.get()) == 0; }

double InputFile::share_read() const {
  if (size_on_disk_ == 0) return 0;
  if (end_byte_ != no_index && end_byte_ > first_byte_) {
    return static_cast<double>(gztell(stream_.get()) - first_byte_) /
           static_cast<double>(end_byte_ - first_byte_);
  }
  return static_cast<double>(gzoffset(stream_.get())) / static_cast<double>(size_on_disk_);
}

void InputFile::fail(Index line, std::string_view cause) const {
  throw FileError(line > 0 ? format_text("{}:{}: {}", path_, line, cause)
                           : format_text("{}: {}", path_, cause));
}

}  // namespace ferrule::detail
