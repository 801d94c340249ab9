// Finds out from its content how a file is packed, and which format it has.

#include <algorithm>

#include "io/archive.hpp"
#include "io/list_reader.hpp"
#include "io/market_reader.hpp"
#include "io/petsc_reader.hpp"
#include "io/text_fields.hpp"
#include "runtime/format_text.hpp"

namespace ferrule::detail {
namespace {

// Enough for a compressed file in a compressed archive.
constexpr int most_layers = 3;

std::unique_ptr<FormatReader> open_layers(InputFile file, const ReadOptions& options, int layers);

// The name without its endings, or nothing unless those are a matrix's.
std::optional<std::string> stem_of_matrix(const std::string& member) {
  std::string name = lower_case(member);
  for (const std::string_view packing : {".gz", ".bz2", ".xz"}) {
    if (name.ends_with(packing)) name.resize(name.size() - packing.size());
  }
  for (const std::string_view ending :
       {".mtx", ".mm", ".petsc", ".npy", ".npz", ".rb", ".hb", ".rua", ".rsa", ".rra", ".rza",
        ".cua", ".csa", ".cha", ".psa", ".pua"}) {
    if (name.ends_with(ending)) return name.substr(0, name.size() - ending.size());
  }
  return std::nullopt;
}

// The SuiteSparse collection has NAME.mtx, and beside it NAME_b.mtx, NAME_coord.mtx and so on.
std::unique_ptr<FormatReader> open_member(const Archive& archive, const ReadOptions& options,
                                          int layers) {
  const auto open = [&](const std::string& member) {
    return open_layers(archive.open(member), options, layers + 1);
  };
  if (archive.members().size() == 1) return open(archive.members().front());
  std::vector<std::pair<std::string, std::string>> matrices;
  for (const std::string& member : archive.members()) {
    if (const auto stem = stem_of_matrix(member)) matrices.emplace_back(*stem, member);
  }
  if (matrices.empty())
    archive.fail("the archive holds no file with a matrix's ending, such as .mtx or .rb");
  std::ranges::sort(matrices);
  const auto& [stem, main] = matrices.front();
  for (std::size_t k = 1; k < matrices.size(); ++k) {
    if (matrices[k].first.starts_with(stem + "_")) continue;
    archive.fail(format_text(
        "the archive is ambiguous: it holds both {} and {}; unpack the one that you want",
        quoted_field(main), quoted_field(matrices[k].second)));
  }
  std::unique_ptr<FormatReader> reader = open(main);
  for (const auto& [other, member] : matrices) {
    if (other != stem + "_b" || reader->info.has_rhs) continue;
    reader->rhs_reader = open(member);
    reader->info.has_rhs = true;
  }
  return reader;
}

std::unique_ptr<FormatReader> open_layers(InputFile file, const ReadOptions& options, int layers) {
  if (PetscReader::index_width(file) != 0)
    return std::make_unique<PetscReader>(std::move(file), options);
  if (auto reader = try_npy(file, options)) return reader;
  if (const Packing packing = packing_of(file); packing != Packing::none) {
    if (layers == most_layers)
      file.fail(0, format_text("it is packed in more than {} layers", most_layers));
    if (packing == Packing::stream)
      return open_layers(unpack_stream(std::move(file)), options, layers + 1);
    const Archive archive(std::move(file));
    auto reader = try_npz(archive, options);
    return reader ? std::move(reader) : open_member(archive, options, layers);
  }
  skip_byte_order_mark(file);
  if (auto reader = try_harwell_boeing(file, options)) return reader;
  if (auto reader = try_plain_column(file, options)) return reader;
  return std::make_unique<MarketReader>(std::move(file), options);
}

}  // namespace

std::unique_ptr<FormatReader> open_reader(InputFile file, const ReadOptions& options) {
  std::unique_ptr<FormatReader> reader = open_layers(std::move(file), options, 0);
  const FileInfo& rhs = reader->rhs_reader ? reader->rhs_reader->info : reader->info;
  reader->info.is_rhs_complex = reader->info.has_rhs && rhs.is_complex;
  return reader;
}

}  // namespace ferrule::detail
