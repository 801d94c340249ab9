#pragma once

#include <ferrule/linalg/operator.hpp>

namespace ferrule::detail {

// A + u·vᴴ. The caller says whether the added term is Hermitian.
template <class T>
Operator<T> plus_rank_one(const Operator<T>& a, Vector<T> u, Vector<T> v, bool is_hermitian);

}  // namespace ferrule::detail
