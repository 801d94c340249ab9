#pragma once

// Operators made of others. None forms a matrix: each keeps its parts alive, applies them in turn,
// and sees their new values. Its traits, adjoint and diagonal follow from theirs. One thread
// applies it at a time.

#include <ferrule/linalg/operator.hpp>

namespace ferrule {

/// A + B
template <class T>
Operator<T> operator+(const Operator<T>& a, const Operator<T>& b);

/// A − B
template <class T>
Operator<T> operator-(const Operator<T>& a, const Operator<T>& b);

/// A·B. A product that mirrors itself, as `adjoint(r) * m * r` does, is Hermitian if `m` is.
template <class T>
Operator<T> operator*(const Operator<T>& a, const Operator<T>& b);

/// factor·A
template <class T>
Operator<T> operator*(detail::Given<T> factor, const Operator<T>& a);

/// −A
template <class T>
Operator<T> operator-(const Operator<T>& a) {
  return T{-1} * a;
}

/// A + shift·I
template <class T>
Operator<T> shifted(const Operator<T>& a, detail::Given<T> shift);

/// Aᴴ
template <class T>
Operator<T> adjoint(const Operator<T>& a);

/// I
template <class T>
Operator<T> identity(const Layout& layout);

}  // namespace ferrule
