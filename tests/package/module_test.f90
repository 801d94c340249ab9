! The Fortran module's generic procedures, its errors, and both kinds of communicator.
program module_test
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use mpi_f08
  use ferrule
  implicit none

  type(ferrule_context) :: context

  call MPI_Init()
  call ferrule_create(context, 'host')
  call test_sections_and_columns()
  call test_complex_and_adjoint()
  call test_errors()
  call ferrule_destroy(context)

  call ferrule_create(context, comm=MPI_COMM_WORLD)
  call test_ranks()
  call ferrule_create(context, 'sim', MPI_COMM_WORLD%MPI_VAL)
  call test_ranks()
  call MPI_Finalize()

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what

    if (.not. condition) error stop 'failed: '//what
  end subroutine

  subroutine test_sections_and_columns()
    type(ferrule_matrix) :: a
    type(ferrule_preconditioner) :: m
    type(ferrule_solver) :: solver
    type(ferrule_result) :: results(2)
    real(real32) :: b(4, 2), x(4, 2)

    call ferrule_from_csr(a, context, [0_int64, 2_int64, 3_int64], [1_int64, 0_int64, 1_int64], [1., 2., 4.], base=0)
    call ferrule_create(m, a, 'precond=direct')
    call ferrule_create(solver, a, preconditioner=m)
    b = reshape([4, 9, 8, 9, 3, 9, 4, 9], [4, 2])
    x = -1
    call ferrule_solve(solver, b(::2, :), x(::2, :), results)
    call expect(all(abs(x - reshape([1, -1, 2, -1, 1, -1, 1, -1], [4, 2])) < 1e-5), 'strided columns')
    call expect(all(results%converged) .and. results(2)%method == 'refinement', 'their results')

    call ferrule_set_values(a, [2., 4., 8.])
    call ferrule_refresh(m)
    call ferrule_apply(m, b(::2, 1), x(:2, 1))
    call expect(all(abs(x(:2, 1) - [0.5, 1.]) < 1e-5), 'new values')
  end subroutine

  subroutine test_complex_and_adjoint()
    complex(real64), parameter :: i = (0, 1), one = 1
    type(ferrule_matrix) :: a
    type(ferrule_solver) :: solver
    complex(real64) :: x(2)

    call ferrule_from_triplets(a, context, 2, [1, 1, 2], [1, 2, 2], [i, one, 2*one])
    call ferrule_create(solver, a)
    call ferrule_set_tolerance(solver, 1e-12_real64)
    x = 0
    call ferrule_solve(solver, [-i, 3*one], x, orientation=ferrule_adjoint)
    call expect(all(abs(x - 1) < 1e-10), 'the adjoint')
  end subroutine

  subroutine test_errors()
    type(ferrule_matrix) :: a
    type(ferrule_solver) :: solver, unmade
    type(ferrule_result) :: result
    real(real64) :: x(2), longer(3)
    real(real32) :: single(2)
    character(200) :: message
    integer :: stat

    call ferrule_from_triplets(a, context, 2, [0], [1], [1d0], stat=stat, errmsg=message)
    call expect(stat == ferrule_bad_argument .and. index(message, 'index_base') > 0, 'an index of zero')
    call ferrule_from_csr(a, context, [1, 2, 9], [1, 2], [1d0, 1d0], stat=stat)
    call expect(stat == ferrule_bad_argument, 'offsets beyond the values')
    call ferrule_from_triplets(a, context, 2, [1], [1], [1d0])
    call ferrule_create(solver, a, 'rtoll=1', stat=stat, errmsg=message)
    call expect(stat == ferrule_bad_argument .and. index(message, "'rtol'") > 0, 'a misspelt option')
    call ferrule_create(solver, a)
    x = 0
    single = 0
    call ferrule_solve(solver, [1d0, 1d0], longer, stat=stat)
    call expect(stat == ferrule_bad_argument, 'another size')
    call ferrule_solve(solver, [1., 1.], single, stat=stat)
    call expect(stat == ferrule_bad_argument, 'another type')
    call ferrule_solve(unmade, [1d0, 1d0], x, stat=stat)
    call expect(stat == ferrule_bad_handle, 'a solver that was never made')
    call ferrule_solve(solver, [1d0, 1d0], x, result)
    call expect(.not. result%converged, 'a singular system')
  end subroutine

  ! A chain, of which each rank has one row.
  subroutine test_ranks()
    type(ferrule_matrix) :: a
    type(ferrule_solver) :: solver
    real(real64) :: b(1), x(1)
    integer :: rank, ranks

    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call ferrule_from_csr(a, context, [1, 3], [rank + 1, mod(rank + 1, ranks) + 1], [3d0, -1d0])
    call ferrule_set_fields(a, [0])
    call ferrule_apply(a, [1d0*rank], b)
    call expect(abs(b(1) - (3*rank - mod(rank + 1, ranks))) < 1e-14, 'a product on ranks')
    call ferrule_create(solver, a)
    x = 0
    call ferrule_solve(solver, b, x)
    call expect(abs(x(1) - rank) < 1e-7, 'a solve on ranks')
    call ferrule_destroy(solver)
    call ferrule_destroy(a)
    call ferrule_destroy(context)
  end subroutine

end program
