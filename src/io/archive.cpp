#include "io/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <optional>
#include <utility>

#include "io/text_fields.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

constexpr std::size_t most_members = 10'000;

using Unpacker = std::unique_ptr<archive, int (*)(archive*)>;

Unpacker make_unpacker(bool finds_members) {
  Unpacker unpacker(archive_read_new(), archive_read_free);
  if (!unpacker) throw std::bad_alloc();
  archive_read_support_filter_gzip(unpacker.get());
  archive_read_support_filter_bzip2(unpacker.get());
  archive_read_support_filter_xz(unpacker.get());
  archive_read_support_format_raw(unpacker.get());
  archive_read_support_format_empty(unpacker.get());
  if (!finds_members) return unpacker;
  archive_read_support_format_tar(unpacker.get());
  archive_read_support_format_zip_streamable(unpacker.get());
  return unpacker;
}

// libarchive, reading from a file.
class Unpacking {
 public:
  Unpacking(InputFile file, bool finds_members)
      : file_(std::move(file)), unpacker_(make_unpacker(finds_members)) {
    check(archive_read_open(unpacker_.get(), this, nullptr, next_bytes, nullptr));
  }
  Unpacking(const Unpacking&) = delete;
  Unpacking& operator=(const Unpacking&) = delete;

  const InputFile& file() const { return file_; }

  // Moves to the next regular file, and returns its name.
  std::optional<std::string> next_member() {
    for (archive_entry* entry = nullptr;
         check(archive_read_next_header(unpacker_.get(), &entry)) != ARCHIVE_EOF;) {
      const char* name = archive_entry_pathname(entry);
      if (archive_entry_filetype(entry) == AE_IFREG) return name != nullptr ? name : "";
    }
    return std::nullopt;
  }

  std::size_t read(char* to, std::size_t bytes) {
    std::size_t done = 0;
    for (la_ssize_t count = 1; done < bytes && count > 0; done += count) {
      count = archive_read_data(unpacker_.get(), to + done, bytes - done);
      if (count < 0) fail();
    }
    return done;
  }

  // Makes the layers below come to their checksums.
  void pass_the_rest() {
    for (; !file_.window().empty() || !file_.window_reaches_end(); file_.widen(1))
      file_.consume(file_.window().size());
  }

 private:
  static la_ssize_t next_bytes(archive* /*unpacker*/, void* data, const void** bytes) {
    auto& self = *static_cast<Unpacking*>(data);
    try {
      self.file_.widen(1);
    } catch (...) {
      self.fault_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    const std::string_view window = self.file_.window();
    self.file_.consume(window.size());
    *bytes = window.data();
    return std::ssize(window);
  }

  int check(int status) {
    if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY) fail();
    return status;
  }

  [[noreturn]] void fail() {
    if (fault_) std::rethrow_exception(fault_);
    const char* cause = archive_error_string(unpacker_.get());
    file_.fail(0, format_text("it cannot be unpacked, and may be damaged or cut short: {}",
                              cause != nullptr ? cause : "no cause is given"));
  }

  InputFile file_;
  Unpacker unpacker_;
  std::exception_ptr fault_;
};

// With no name, the whole stream.
class UnpackedSource final : public ByteSource {
 public:
  UnpackedSource(InputFile file, std::optional<std::string> member) : member_(std::move(member)) {
    start(std::move(file));
  }

  std::size_t read(char* to, std::size_t bytes) override {
    const std::size_t count = is_empty_ ? 0 : unpacking_->read(to, bytes);
    position_ += static_cast<Index>(count);
    return count;
  }

  void seek(Index position) override {
    if (position < position_) start(unpacking_->file().reopen());
    std::vector<char> passed(std::size_t{1} << 16);
    while (position_ < position &&
           read(passed.data(), smaller(std::ssize(passed), position - position_)) > 0) {
    }
  }

  std::unique_ptr<ByteSource> reopen() const override {
    return std::make_unique<UnpackedSource>(unpacking_->file().reopen(), member_);
  }

  bool is_compressed() const override { return true; }
  Index size_on_disk() const override { return unpacking_->file().size_on_disk(); }
  Index read_from_disk() const override { return unpacking_->file().read_from_disk(); }

 private:
  void start(InputFile file) {
    unpacking_ = std::make_unique<Unpacking>(std::move(file), member_.has_value());
    position_ = 0;
    std::optional<std::string> name = unpacking_->next_member();
    while (name && member_ && name != member_) name = unpacking_->next_member();
    is_empty_ = !name;
  }

  std::optional<std::string> member_;
  std::unique_ptr<Unpacking> unpacking_;
  Index position_ = 0;
  bool is_empty_ = false;
};

bool is_hidden(const std::string& name) {
  return name.starts_with("__MACOSX/") || name[name.rfind('/') + 1] == '.';
}

}  // namespace

Packing packing_of(InputFile& file) {
  file.widen(1);
  const std::string_view start = file.window();
  if (start.empty()) return Packing::none;
  const auto opened = [&](bool finds_members) {
    Unpacker unpacker = make_unpacker(finds_members);
    const int status = archive_read_open_memory(unpacker.get(), start.data(), start.size());
    return std::pair(std::move(unpacker), status);
  };
  // The start of a compressed stream may be too short to give any bytes, which fails.
  if (const auto [raw, status] = opened(false);
      status != ARCHIVE_OK || archive_filter_count(raw.get()) > 1)
    return Packing::stream;
  const Unpacker any = opened(true).first;
  archive_entry* entry = nullptr;
  const bool is_raw = archive_read_next_header(any.get(), &entry) == ARCHIVE_OK &&
                      archive_format(any.get()) == ARCHIVE_FORMAT_RAW;
  return is_raw ? Packing::none : Packing::archive;
}

InputFile unpack_stream(InputFile file) {
  std::string name = file.name();
  return {std::move(name), std::make_unique<UnpackedSource>(std::move(file), std::nullopt)};
}

Archive::Archive(InputFile file) : file_(std::move(file)) {
  Unpacking listing(file_.reopen(), true);
  for (std::size_t count = 0; const std::optional<std::string> name = listing.next_member();
       ++count) {
    if (count == most_members)
      fail(format_text("an archive may hold at most {} files", most_members));
    if (!is_hidden(*name)) members_.push_back(*name);
  }
  listing.pass_the_rest();
}

InputFile Archive::open(const std::string& member) const {
  return {file_.name() + ": " + quoted_field(member),
          std::make_unique<UnpackedSource>(file_.reopen(), member)};
}

}  // namespace ferrule::detail
