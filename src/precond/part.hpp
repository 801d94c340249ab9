#pragma once

// The preconditioners that serve as parts of others.

#include <ferrule/precond/factories.hpp>

#include "precond/kind.hpp"

namespace ferrule::detail {

void describe_amg(OptionList& list, AmgOptions& options);
void describe_ilu(OptionList& list, IluOptions& options);
void describe_part(OptionList& list, PartOptions& options);

// Inverts one block of a matrix, and keeps its builder for new values.
template <Number T>
class Part {
 public:
  explicit Part(const PartOptions& options) : options_(options) {}

  bool is_automatic() const { return options_.precond == PartKind::automatic; }

  // It takes the `usual` kind unless the options name one. Collective.
  Operator<T> build(Context& ctx, const Operator<T>& a, PartKind usual, const Hints<T>& hints);

  const PreconditionerReport& report() const { return report_; }

 private:
  PartOptions options_;
  PartKind kind_ = PartKind::automatic;
  std::unique_ptr<Builder<T>> builder_;
  PreconditionerReport report_;
};

}  // namespace ferrule::detail
