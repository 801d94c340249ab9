#pragma once

#include <functional>
#include <optional>
#include <string>

#include "runtime/output_file.hpp"
#include "runtime/process_group.hpp"

namespace ferrule::detail {

// A file that rank 0 writes for all ranks, holding one block of theirs at a time. It consists of
// sections, each with the ranks' bytes in order of rank. Its calls are collective, but for `write`.
class SharedOutput {
 public:
  static constexpr std::size_t block_size = std::size_t{1} << 20;

  SharedOutput(ProcessGroup* group, const std::string& path, bool compress);

  bool is_writer() const { return file_.has_value(); }

  void write(std::string_view bytes);
  void end_section();
  // The writer shows it every rank's bytes as they pass, until this section ends.
  void observe_section(std::function<void(std::string_view)> observer) {
    observer_ = std::move(observer);
  }
  void commit();

 private:
  struct Block {
    std::size_t length;  // zero ends a rank's part of the section
    char bytes[block_size];
  };

  const Round& round();
  void put(std::string_view bytes);
  void gather_section();
  void send(std::string_view bytes);

  ProcessGroup* group_;
  std::optional<OutputFile> file_;
  std::shared_ptr<Block> block_;
  std::function<void(std::string_view)> observer_;
  std::optional<Round> round_;
};

}  // namespace ferrule::detail
