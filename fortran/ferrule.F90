! Ferrule's module for Fortran 2018, over its C interface. The target ferrule::fortran compiles it
! with your compiler. It includes ferrule_numbers.inc once for each number type.
!
! Every procedure takes the optional stat and errmsg, as allocate does. Without stat, an error stops
! the program with its message.

module ferrule_base
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: ferrule_ok = 0, ferrule_not_converged = 1, ferrule_bad_handle = 2, &
                        ferrule_bad_argument = 3, ferrule_no_device = 4, ferrule_out_of_memory = 5, &
                        ferrule_failure = 6
  integer, parameter :: ferrule_plain = 0, ferrule_transposed = 1, ferrule_adjoint = 2
  integer(c_int), parameter :: host_memory = 0

  type :: ferrule_context
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! It knows what C cannot check of the arrays that it is given.
  type :: sized_handle
    type(c_ptr) :: handle = c_null_ptr
    integer :: number = -1
    integer(c_int64_t) :: rows = 0, cols = 0
  end type

  type, extends(sized_handle) :: ferrule_matrix
    integer(c_int64_t) :: entries = 0
  end type

  type, extends(sized_handle) :: ferrule_preconditioner
  end type

  type, extends(sized_handle) :: ferrule_solver
  end type

  type :: ferrule_result
    logical :: converged = .false.
    integer(c_int64_t) :: iterations = 0
    real(c_double) :: residual = 0, relative_residual = 0, setup_seconds = 0, solve_seconds = 0
    character(16) :: reason = '', method = '', precond = ''
  end type

  type, bind(c) :: c_format
    integer(c_int) :: number, index, index_base, memory
  end type

  type, bind(c) :: c_result
    integer(c_int64_t) :: iterations = 0
    real(c_double) :: residual = 0, relative_residual = 0, setup_seconds = 0, solve_seconds = 0
    type(c_ptr) :: reason = c_null_ptr, method = c_null_ptr, precond = c_null_ptr
    integer(c_int) :: converged = 0
  end type

  abstract interface
    integer(c_int) function on_handle(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function
    integer(c_int) function from_options(matrix, options, made) bind(c)
      import
      type(c_ptr), value :: matrix
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: made
    end function
    integer(c_int) function on_vectors(handle, memory, x, y) bind(c)
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: memory
      type(*) :: x(*), y(*)
    end function
  end interface

  procedure(on_handle), bind(c, name='ferrule_context_destroy') :: c_context_destroy
  procedure(on_handle), bind(c, name='ferrule_matrix_destroy') :: c_matrix_destroy
  procedure(on_handle), bind(c, name='ferrule_preconditioner_destroy') :: c_preconditioner_destroy
  procedure(on_handle), bind(c, name='ferrule_preconditioner_refresh') :: c_preconditioner_refresh
  procedure(on_handle), bind(c, name='ferrule_solver_destroy') :: c_solver_destroy
  procedure(from_options), bind(c, name='ferrule_preconditioner_create') :: c_preconditioner_create
  procedure(from_options), bind(c, name='ferrule_solver_create') :: c_solver_create
  procedure(on_vectors), bind(c, name='ferrule_matrix_apply') :: c_matrix_apply
  procedure(on_vectors), bind(c, name='ferrule_preconditioner_apply') :: c_preconditioner_apply

  interface
    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
    type(c_ptr) function c_message() bind(c, name='ferrule_message')
      import
    end function
    integer(c_int) function c_context_create(device, context) bind(c, name='ferrule_context_create')
      import
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), intent(out) :: context
    end function
    integer(c_int) function c_context_on_ranks(comm, device, context) &
      bind(c, name='ferrule_context_create_on_ranks')
      import
      type(*), intent(in) :: comm
      character(kind=c_char), intent(in) :: device(*)
      type(c_ptr), intent(out) :: context
    end function
    integer(c_int) function c_from_csr(context, format, rows, cols, offsets, columns, values, matrix) &
      bind(c, name='ferrule_matrix_from_csr')
      import
      type(c_ptr), value :: context
      type(c_format), value :: format
      integer(c_int64_t), value :: rows, cols
      type(*), intent(in) :: offsets(*), columns(*), values(*)
      type(c_ptr), intent(out) :: matrix
    end function
    integer(c_int) function c_from_triplets(context, format, rows, cols, count, row_indices, &
                                            column_indices, values, matrix) &
      bind(c, name='ferrule_matrix_from_triplets')
      import
      type(c_ptr), value :: context
      type(c_format), value :: format
      integer(c_int64_t), value :: rows, cols, count
      type(*), intent(in) :: row_indices(*), column_indices(*), values(*)
      type(c_ptr), intent(out) :: matrix
    end function
    integer(c_int) function c_set_values(matrix, memory, values) bind(c, name='ferrule_matrix_set_values')
      import
      type(c_ptr), value :: matrix
      integer(c_int), value :: memory
      type(*), intent(in) :: values(*)
    end function
    integer(c_int) function c_set_coordinates(matrix, axes, points, coordinates) &
      bind(c, name='ferrule_matrix_set_coordinates')
      import
      type(c_ptr), value :: matrix
      integer(c_int), value :: axes
      integer(c_int64_t), value :: points
      real(c_double), intent(in) :: coordinates(*)
    end function
    integer(c_int) function c_set_near_null_space(matrix, count, vectors) &
      bind(c, name='ferrule_matrix_set_near_null_space')
      import
      type(c_ptr), value :: matrix
      integer(c_int), value :: count
      type(*), intent(in) :: vectors(*)
    end function
    integer(c_int) function c_set_fields(matrix, fields) bind(c, name='ferrule_matrix_set_fields')
      import
      type(c_ptr), value :: matrix
      integer(c_int), intent(in) :: fields(*)
    end function
    integer(c_int) function c_set_gradient(matrix, gradient) bind(c, name='ferrule_matrix_set_gradient')
      import
      type(c_ptr), value :: matrix, gradient
    end function
    integer(c_int) function c_solver_preconditioned(matrix, preconditioner, options, solver) &
      bind(c, name='ferrule_solver_create_preconditioned')
      import
      type(c_ptr), value :: matrix, preconditioner
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: solver
    end function
    integer(c_int) function c_set_tolerance(solver, rtol, atol) bind(c, name='ferrule_solver_set_tolerance')
      import
      type(c_ptr), value :: solver
      real(c_double), value :: rtol, atol
    end function
    integer(c_int) function c_solve_columns(solver, orientation, memory, columns, stride, b, x, results) &
      bind(c, name='ferrule_solve_columns')
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: orientation, memory
      integer(c_int64_t), value :: columns, stride
      type(*) :: b(*), x(*)
      type(c_result), intent(inout) :: results(*)
    end function
  end interface

contains

  function from_c(text) result(copy)
    type(c_ptr), intent(in) :: text
    character(:), allocatable :: copy
    character(kind=c_char), pointer :: letters(:)
    integer :: k

    copy = ''
    if (.not. c_associated(text)) return
    call c_f_pointer(text, letters, [c_strlen(text)])
    copy = repeat(' ', size(letters))
    do k = 1, size(letters)
      copy(k:k) = letters(k)
    end do
  end function

  function to_c(text, usual) result(copy)
    character(*), intent(in), optional :: text
    character(*), intent(in) :: usual
    character(:), allocatable :: copy

    copy = usual//c_null_char
    if (present(text)) copy = trim(text)//c_null_char
  end function

  subroutine raise(status, message, stat, errmsg)
    integer, intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(stat)) stat = status
    if (status == ferrule_ok) return
    if (.not. present(stat)) error stop 'ferrule: '//message
    if (present(errmsg)) errmsg = message
  end subroutine

  subroutine check(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call raise(int(status), from_c(c_message()), stat, errmsg)
  end subroutine

  ! Raises an error unless the condition holds.
  logical function holds(condition, message, stat, errmsg)
    logical, intent(in) :: condition
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    holds = condition
    if (.not. holds) call raise(ferrule_bad_argument, message, stat, errmsg)
  end function

  ! A null handle passes, since C names that error.
  logical function fits(object, number, has_sizes, stat, errmsg)
    class(sized_handle), intent(in) :: object
    integer, intent(in) :: number
    logical, intent(in) :: has_sizes
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    fits = .true.
    if (.not. c_associated(object%handle)) return
    fits = holds(object%number == number, "an array has another type than the matrix's", stat, errmsg)
    if (fits) fits = holds(has_sizes, "an array's size does not fit the matrix", stat, errmsg)
  end function

  ! Those that are absent are the rows' count, and one.
  subroutine describe(a, format, number, index_bytes, rows, entries, cols, base)
    type(ferrule_matrix), intent(inout) :: a
    type(c_format), intent(out) :: format
    integer, intent(in) :: number, index_bytes
    integer(c_int64_t), intent(in) :: rows, entries
    integer, intent(in), optional :: cols, base

    a = ferrule_matrix(number=number, rows=rows, cols=rows, entries=entries)
    if (present(cols)) a%cols = cols
    format = c_format(number, merge(1, 0, index_bytes == 8), 1, host_memory)
    if (present(base)) format%index_base = base
  end subroutine

  ! Where the caller takes the results, not converging stops nothing.
  subroutine conclude(status, raw, results, stat, errmsg)
    integer(c_int), intent(in) :: status
    type(c_result), intent(in) :: raw(:)
    type(ferrule_result), intent(out), optional :: results(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: k

    if (present(results)) then
      do k = 1, size(raw)
        results(k) = ferrule_result(raw(k)%converged /= 0, raw(k)%iterations, raw(k)%residual, &
                                    raw(k)%relative_residual, raw(k)%setup_seconds, raw(k)%solve_seconds)
        results(k)%reason = from_c(raw(k)%reason)
        results(k)%method = from_c(raw(k)%method)
        results(k)%precond = from_c(raw(k)%precond)
      end do
      if (status == ferrule_not_converged .and. .not. present(stat)) return
    end if
    call check(status, stat, errmsg)
  end subroutine

end module

module ferrule_doubles
#define NUMBER real(c_double)
#define NUMBER_CODE 0
#include "ferrule_numbers.inc"
end module

module ferrule_floats
#define NUMBER real(c_float)
#define NUMBER_CODE 1
#include "ferrule_numbers.inc"
end module

module ferrule_complex_doubles
#define NUMBER complex(c_double_complex)
#define NUMBER_CODE 2
#include "ferrule_numbers.inc"
end module

module ferrule_complex_floats
#define NUMBER complex(c_float_complex)
#define NUMBER_CODE 3
#include "ferrule_numbers.inc"
end module

module ferrule
  use ferrule_base
  use ferrule_doubles
  use ferrule_floats
  use ferrule_complex_doubles
  use ferrule_complex_floats
  implicit none
  private

  public :: ferrule_context, ferrule_matrix, ferrule_preconditioner, ferrule_solver, ferrule_result
  public :: ferrule_ok, ferrule_not_converged, ferrule_bad_handle, ferrule_bad_argument, &
            ferrule_no_device, ferrule_out_of_memory, ferrule_failure
  public :: ferrule_plain, ferrule_transposed, ferrule_adjoint
  public :: ferrule_create, ferrule_destroy, ferrule_from_csr, ferrule_from_triplets, ferrule_set_values, &
            ferrule_set_coordinates, ferrule_set_near_null_space, ferrule_set_fields, &
            ferrule_set_gradient, ferrule_set_tolerance, ferrule_apply, ferrule_refresh, ferrule_solve

  interface ferrule_create
    module procedure create_context, create_preconditioner, create_solver
  end interface

  interface ferrule_destroy
    module procedure destroy_context, destroy_matrix, destroy_preconditioner, destroy_solver
  end interface

contains

  ! comm is the integer of `use mpi`, or the type(MPI_Comm) of `use mpi_f08`, which holds just that.
  subroutine create_context(context, device, comm, stat, errmsg)
    type(ferrule_context), intent(out) :: context
    character(*), intent(in), optional :: device
    type(*), intent(in), optional :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(comm)) then
      call check(c_context_on_ranks(comm, to_c(device, 'auto'), context%handle), stat, errmsg)
    else
      call check(c_context_create(to_c(device, 'auto'), context%handle), stat, errmsg)
    end if
  end subroutine

  subroutine create_preconditioner(m, a, options, stat, errmsg)
    type(ferrule_preconditioner), intent(out) :: m
    type(ferrule_matrix), intent(in) :: a
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    m%sized_handle = a%sized_handle
    call check(c_preconditioner_create(a%handle, to_c(options, ''), m%handle), stat, errmsg)
  end subroutine

  subroutine create_solver(solver, a, options, preconditioner, stat, errmsg)
    type(ferrule_solver), intent(out) :: solver
    type(ferrule_matrix), intent(in) :: a
    character(*), intent(in), optional :: options
    type(ferrule_preconditioner), intent(in), optional :: preconditioner
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    solver%sized_handle = a%sized_handle
    if (present(preconditioner)) then
      call check(c_solver_preconditioned(a%handle, preconditioner%handle, to_c(options, ''), &
                                         solver%handle), stat, errmsg)
    else
      call check(c_solver_create(a%handle, to_c(options, ''), solver%handle), stat, errmsg)
    end if
  end subroutine

  ! Each column is a point.
  subroutine ferrule_set_coordinates(a, coordinates, stat, errmsg)
    type(ferrule_matrix), intent(in) :: a
    real(c_double), intent(in) :: coordinates(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call check(c_set_coordinates(a%handle, size(coordinates, 1, c_int), size(coordinates, 2, c_int64_t), &
                                 coordinates), stat, errmsg)
  end subroutine

  subroutine ferrule_set_fields(a, fields, stat, errmsg)
    type(ferrule_matrix), intent(in) :: a
    integer, intent(in) :: fields(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. fits(a, a%number, size(fields) == a%rows, stat, errmsg)) return
    call check(c_set_fields(a%handle, int(fields, c_int)), stat, errmsg)
  end subroutine

  subroutine ferrule_set_gradient(a, gradient, stat, errmsg)
    type(ferrule_matrix), intent(in) :: a, gradient
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call check(c_set_gradient(a%handle, gradient%handle), stat, errmsg)
  end subroutine

  subroutine ferrule_set_tolerance(solver, rtol, atol, stat, errmsg)
    type(ferrule_solver), intent(in) :: solver
    real(c_double), intent(in) :: rtol
    real(c_double), intent(in), optional :: atol
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double) :: absolute

    absolute = 0
    if (present(atol)) absolute = atol
    call check(c_set_tolerance(solver%handle, rtol, absolute), stat, errmsg)
  end subroutine

  subroutine ferrule_refresh(m, stat, errmsg)
    type(ferrule_preconditioner), intent(in) :: m
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call check(c_preconditioner_refresh(m%handle), stat, errmsg)
  end subroutine

  subroutine destroy_context(context, stat, errmsg)
    type(ferrule_context), intent(inout) :: context
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call check(c_context_destroy(context%handle), stat, errmsg)
    context%handle = c_null_ptr
  end subroutine

  subroutine destroy_matrix(a, stat, errmsg)
    type(ferrule_matrix), intent(inout) :: a
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call check(c_matrix_destroy(a%handle), stat, errmsg)
    a%handle = c_null_ptr
  end subroutine

  subroutine destroy_preconditioner(m, stat, errmsg)
    type(ferrule_preconditioner), intent(inout) :: m
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call check(c_preconditioner_destroy(m%handle), stat, errmsg)
    m%handle = c_null_ptr
  end subroutine

  subroutine destroy_solver(solver, stat, errmsg)
    type(ferrule_solver), intent(inout) :: solver
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call check(c_solver_destroy(solver%handle), stat, errmsg)
    solver%handle = c_null_ptr
  end subroutine

end module
