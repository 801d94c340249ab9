#include "linalg/sparse/whole_matrix.hpp"

#include <ferrule/linalg/submatrix.hpp>

#include "linalg/number_types.hpp"

namespace ferrule::detail {
namespace {

template <Number T>
class OnEveryRank final : public LinearMap<T> {
 public:
  OnEveryRank(Context& ctx, const Layout& rows, const std::shared_ptr<const Route>& to_all,
              const Operator<T>& of_whole)
      : LinearMap<T>(rows, rows),
        to_all_(to_all),
        of_whole_(of_whole),
        own_part_(restriction<T>(IndexSet(
            ctx, of_whole.row_layout(), Interval(rows.first(), rows.first() + rows.local_size())))),
        x_(rows.global_size()),
        y_(rows.global_size()) {}

  void apply(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    to_all_.run(ctx, x, x_);
    map_of(of_whole_).apply(ctx, x_, y_);
    map_of(own_part_).apply(ctx, y_, y);
  }
  void apply_adjoint(Context& ctx, const Vector<T>& x, Vector<T>& y) override {
    to_all_.run(ctx, x, x_);
    map_of(of_whole_).apply_adjoint(ctx, x_, y_);
    map_of(own_part_).apply(ctx, y_, y);
  }
  OperatorTraits declared_traits() const override {
    return {.hermitian = map_of(of_whole_).declared_traits().hermitian};
  }

 private:
  TypedExchange<T> to_all_;
  Operator<T> of_whole_;
  Operator<T> own_part_;
  Vector<T> x_;
  Vector<T> y_;
};

}  // namespace

template <Number T>
SparseMap<T>& WholeMatrix<T>::gather(Context& ctx, SparseMap<T>& a) {
  rows_ = a.row_layout();
  if (!is_distributed(rows_)) return a;
  if (whole_) {
    whole_->set_values(ctx, send_along<T>(ctx, all_entries_, a.values()));
    return sparse_of(*whole_);
  }
  const Layout entries = Layout::from_local_size(rows_.communicator(), a.values().size());
  all_rows_ = route_to_fetch(rows_, Interval(rows_.global_size()));
  all_entries_ = route_to_fetch(entries, Interval(entries.global_size()));
  std::vector<Index> starts = a.pattern()->offsets.to_host(rows_.local_size());
  for (Index& start : starts) start += entries.first();
  starts = send_along(ctx, all_rows_, Array<Index>(std::move(starts))).to_host();
  starts.push_back(entries.global_size());
  const Array<Index> columns = send_along(ctx, all_entries_, global_columns(ctx, *a.pattern()));
  whole_ = SparseMatrix<T>::from_csr(ctx, rows_.global_size(), rows_.global_size(),
                                     Array<Index>(std::move(starts)), columns,
                                     send_along<T>(ctx, all_entries_, a.values()));
  return sparse_of(*whole_);
}

template <Number T>
Operator<T> WholeMatrix<T>::distributed(Context& ctx, const Operator<T>& of_whole) const {
  return all_rows_ ? make_operator<OnEveryRank<T>>(ctx, rows_, all_rows_, of_whole) : of_whole;
}

#define INSTANTIATE(T) template class WholeMatrix<T>;
FERRULE_FOR_EACH_NUMBER(INSTANTIATE)

}  // namespace ferrule::detail
