#include "io/byte_source.hpp"

#include <sys/stat.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>

namespace ferrule::detail {
namespace {

class DiskSource final : public ByteSource {
 public:
  explicit DiskSource(const std::string& path)
      : path_(path), stream_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!stream_) throw SourceFault("cannot open: " + std::generic_category().message(errno));
    gzbuffer(stream_.get(), 1U << 17);
    struct stat facts{};
    if (stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode)) size_ = facts.st_size;
  }

  std::size_t read(char* to, std::size_t bytes) override {
    const int count = gzread(stream_.get(), to, static_cast<unsigned>(bytes));
    const int system_error = errno;
    int status = Z_OK;
    gzerror(stream_.get(), &status);
    if (status == Z_ERRNO)
      throw SourceFault("cannot read: " + std::generic_category().message(system_error));
    if (status == Z_BUF_ERROR) throw SourceFault("the gzip stream is cut short");
    if (status != Z_OK) throw SourceFault("the gzip stream is damaged");
    return count;
  }

  void seek(Index position) override {
    if (gzseek(stream_.get(), position, SEEK_SET) < 0)
      throw SourceFault("cannot go back in a pipe");
  }

  std::unique_ptr<ByteSource> reopen() const override {
    if (size_ == 0)
      throw SourceFault("this format is read in several passes, so it cannot come from a pipe");
    return open_on_disk(path_);
  }

  bool is_compressed() const override { return gzdirect(stream_.get()) == 0; }
  Index size_on_disk() const override { return size_; }
  Index read_from_disk() const override { return gzoffset(stream_.get()); }

 private:
  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> stream_;
  Index size_ = 0;
};

}  // namespace

std::unique_ptr<ByteSource> open_on_disk(const std::string& path) {
  return std::make_unique<DiskSource>(path);
}

}  // namespace ferrule::detail
