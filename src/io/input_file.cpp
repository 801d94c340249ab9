#include "io/input_file.hpp"

#include <algorithm>
#include <ferrule/runtime/error.hpp>

#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

constexpr std::size_t read_size = std::size_t{1} << 18;

}  // namespace

template <class Action>
auto InputFile::naming_faults(const Action& action) const {
  try {
    return action();
  } catch (const SourceFault& fault) {
    fail(0, fault.what());
  }
}

InputFile::InputFile(const std::string& path) : name_(path) {
  source_ = naming_faults([&] { return open_on_disk(path); });
}

InputFile InputFile::reopen() const {
  return {name_, naming_faults([&] { return source_->reopen(); })};
}

void InputFile::widen(std::size_t bytes) {
  if (start_ > 0) std::copy(buffer_.data() + start_, buffer_.data() + end_, buffer_.data());
  end_ -= start_;
  start_ = 0;
  while (end_ < bytes && !reaches_end_) {
    if (buffer_.size() < end_ + read_size) buffer_.resize(end_ + read_size);
    const Index wanted = smaller<Index>(read_size, end_byte_ - next_byte_);
    const std::size_t count =
        naming_faults([&] { return source_->read(buffer_.data() + end_, wanted); });
    end_ += count;
    next_byte_ += static_cast<Index>(count);
    reaches_end_ = count < read_size;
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
  naming_faults([&] { source_->seek(position); });
  start_ = end_ = 0;
  reaches_end_ = false;
  first_byte_ = next_byte_ = position;
  end_byte_ = end;
}

double InputFile::share_read() const {
  const auto [done, all] = end_byte_ == no_index
                               ? std::pair(read_from_disk(), size_on_disk())
                               : std::pair(next_byte_ - first_byte_, end_byte_ - first_byte_);
  return all == 0 ? 0 : static_cast<double>(done) / static_cast<double>(all);
}

void InputFile::fail(Index line, std::string_view cause) const {
  throw FileError(line > 0 ? format_text("{}:{}: {}", name_, line, cause)
                           : format_text("{}: {}", name_, cause));
}

}  // namespace ferrule::detail
