! Poisson's equation on a square, from a list of entries.
program poisson
  use, intrinsic :: iso_fortran_env, only: real64
  use ferrule
  implicit none

  integer, parameter :: side = 100, n = side*side
  integer :: rows(5*n), columns(5*n), count, row
  real(real64) :: values(5*n), b(n), x(n)
  type(ferrule_context) :: context
  type(ferrule_matrix) :: a
  type(ferrule_solver) :: solver
  type(ferrule_result) :: result

  count = 0
  do row = 1, n
    call add(row, 4)
    if (mod(row, side) /= 1) call add(row - 1, -1)
    if (mod(row, side) /= 0) call add(row + 1, -1)
    if (row > side) call add(row - side, -1)
    if (row <= n - side) call add(row + side, -1)
  end do
  b = 1
  x = 0

  call ferrule_create(context)
  call ferrule_from_triplets(a, context, n, rows(:count), columns(:count), values(:count))
  call ferrule_create(solver, a, 'precond=amg')
  call ferrule_solve(solver, b, x, result)
  print '(i0, a, es22.16)', result%iterations, ' iterations, residual ', result%residual

  call ferrule_destroy(solver)
  call ferrule_destroy(a)
  call ferrule_destroy(context)

contains

  subroutine add(column, value)
    integer, intent(in) :: column, value

    count = count + 1
    rows(count) = row
    columns(count) = column
    values(count) = value
  end subroutine

end program
