#pragma once

#include <ferrule/krylov/method.hpp>
#include <ferrule/linalg/operator.hpp>

namespace ferrule {

/// New fields are only ever appended.
struct IterateOptions {
  /// `automatic` is GMRES, which is not restarted.
  Method method = Method::automatic;
  /// From 1 to 1000.
  int iterations = 4;
  /// The device skips the iterations that are left once the method's estimate of the relative
  /// residual is this small.
  double rtol = 0;
};

/// The operator that runs a method on A·y = x from y = 0, with `preconditioner` as an approximation
/// of A⁻¹. It checks nothing and never waits, so it can be recorded in a graph and nested in
/// another solve. It is not linear. One thread applies it at a time.
template <class T>
Operator<T> iterate(const Operator<T>& a, const Operator<T>& preconditioner,
                    const IterateOptions& options = {});

/// The same with no preconditioner.
template <class T>
Operator<T> iterate(const Operator<T>& a, const IterateOptions& options = {});

}  // namespace ferrule
