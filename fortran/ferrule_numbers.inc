! The body of the module for one number type. Its generic names merge with those of the other types.

  use ferrule_base
  implicit none
  private
  public :: ferrule_from_csr, ferrule_from_triplets, ferrule_set_values, ferrule_set_near_null_space, &
            ferrule_apply, ferrule_solve

  interface ferrule_from_csr
    module procedure from_csr_32, from_csr_64
  end interface
  interface ferrule_from_triplets
    module procedure from_triplets_32, from_triplets_64
  end interface
  interface ferrule_set_values
    module procedure set_values
  end interface
  interface ferrule_set_near_null_space
    module procedure set_near_null_space
  end interface
  interface ferrule_apply
    module procedure apply_matrix, apply_preconditioner
  end interface
  interface ferrule_solve
    module procedure solve_vector, solve_columns
  end interface

contains

  subroutine from_csr_32(a, context, offsets, columns, values, cols, base, stat, errmsg)
    type(ferrule_matrix), intent(out) :: a
    type(ferrule_context), intent(in) :: context
    integer(c_int32_t), intent(in) :: offsets(:), columns(:)
    NUMBER, intent(in) :: values(:)
    integer, intent(in), optional :: cols, base
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_format) :: format

    if (.not. holds(size(offsets) > 0, 'offsets is empty', stat, errmsg)) return
    call describe(a, format, NUMBER_CODE, 4, size(offsets, kind=c_int64_t) - 1, &
                  int(offsets(size(offsets)) - offsets(1), c_int64_t), cols, base)
    if (.not. holds(min(size(columns, kind=c_int64_t), size(values, kind=c_int64_t)) >= a%entries, &
                    'the offsets reach beyond the columns or the values', stat, errmsg)) return
    call check(c_from_csr(context%handle, format, a%rows, a%cols, offsets, columns, values, a%handle), &
               stat, errmsg)
  end subroutine

  subroutine from_triplets_32(a, context, rows, row_indices, column_indices, values, cols, base, stat, errmsg)
    type(ferrule_matrix), intent(out) :: a
    type(ferrule_context), intent(in) :: context
    integer, intent(in) :: rows
    integer(c_int32_t), intent(in) :: row_indices(:), column_indices(:)
    NUMBER, intent(in) :: values(:)
    integer, intent(in), optional :: cols, base
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_format) :: format

    call describe(a, format, NUMBER_CODE, 4, int(rows, c_int64_t), size(values, kind=c_int64_t), cols, base)
    if (.not. holds(all([size(row_indices, kind=c_int64_t), size(column_indices, kind=c_int64_t)] == a%entries), &
                    'the indices and the values differ in size', stat, errmsg)) return
    call check(c_from_triplets(context%handle, format, a%rows, a%cols, a%entries, row_indices, &
                               column_indices, values, a%handle), stat, errmsg)
  end subroutine

  subroutine from_csr_64(a, context, offsets, columns, values, cols, base, stat, errmsg)
    type(ferrule_matrix), intent(out) :: a
    type(ferrule_context), intent(in) :: context
    integer(c_int64_t), intent(in) :: offsets(:), columns(:)
    NUMBER, intent(in) :: values(:)
    integer, intent(in), optional :: cols, base
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_format) :: format

    if (.not. holds(size(offsets) > 0, 'offsets is empty', stat, errmsg)) return
    call describe(a, format, NUMBER_CODE, 8, size(offsets, kind=c_int64_t) - 1, &
                  int(offsets(size(offsets)) - offsets(1), c_int64_t), cols, base)
    if (.not. holds(min(size(columns, kind=c_int64_t), size(values, kind=c_int64_t)) >= a%entries, &
                    'the offsets reach beyond the columns or the values', stat, errmsg)) return
    call check(c_from_csr(context%handle, format, a%rows, a%cols, offsets, columns, values, a%handle), &
               stat, errmsg)
  end subroutine

  subroutine from_triplets_64(a, context, rows, row_indices, column_indices, values, cols, base, stat, errmsg)
    type(ferrule_matrix), intent(out) :: a
    type(ferrule_context), intent(in) :: context
    integer, intent(in) :: rows
    integer(c_int64_t), intent(in) :: row_indices(:), column_indices(:)
    NUMBER, intent(in) :: values(:)
    integer, intent(in), optional :: cols, base
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_format) :: format

    call describe(a, format, NUMBER_CODE, 8, int(rows, c_int64_t), size(values, kind=c_int64_t), cols, base)
    if (.not. holds(all([size(row_indices, kind=c_int64_t), size(column_indices, kind=c_int64_t)] == a%entries), &
                    'the indices and the values differ in size', stat, errmsg)) return
    call check(c_from_triplets(context%handle, format, a%rows, a%cols, a%entries, row_indices, &
                               column_indices, values, a%handle), stat, errmsg)
  end subroutine

  subroutine set_values(a, values, stat, errmsg)
    type(ferrule_matrix), intent(in) :: a
    NUMBER, intent(in) :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. fits(a, NUMBER_CODE, size(values, kind=c_int64_t) >= a%entries, stat, errmsg)) return
    call check(c_set_values(a%handle, host_memory, values), stat, errmsg)
  end subroutine

  subroutine set_near_null_space(a, vectors, stat, errmsg)
    type(ferrule_matrix), intent(in) :: a
    NUMBER, intent(in) :: vectors(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. fits(a, NUMBER_CODE, size(vectors, 1) == a%rows, stat, errmsg)) return
    call check(c_set_near_null_space(a%handle, size(vectors, 2, c_int), vectors), stat, errmsg)
  end subroutine

  subroutine apply_matrix(a, x, y, stat, errmsg)
    type(ferrule_matrix), intent(in) :: a
    NUMBER, intent(in) :: x(:)
    NUMBER, intent(inout) :: y(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. fits(a, NUMBER_CODE, size(x) == a%cols .and. size(y) == a%rows, stat, errmsg)) return
    call check(c_matrix_apply(a%handle, host_memory, x, y), stat, errmsg)
  end subroutine

  subroutine apply_preconditioner(m, x, y, stat, errmsg)
    type(ferrule_preconditioner), intent(in) :: m
    NUMBER, intent(in) :: x(:)
    NUMBER, intent(inout) :: y(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (.not. fits(m, NUMBER_CODE, size(x) == m%cols .and. size(y) == m%rows, stat, errmsg)) return
    call check(c_preconditioner_apply(m%handle, host_memory, x, y), stat, errmsg)
  end subroutine

  subroutine solve_vector(solver, b, x, result, orientation, stat, errmsg)
    type(ferrule_solver), intent(in) :: solver
    NUMBER, intent(in) :: b(:)
    NUMBER, intent(inout) :: x(:)
    type(ferrule_result), intent(out), optional :: result
    integer, intent(in), optional :: orientation
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(ferrule_result), allocatable :: results(:)

    if (.not. fits(solver, NUMBER_CODE, size(b) == solver%rows .and. size(x) == size(b), stat, errmsg)) return
    if (present(result)) allocate (results(1))
    call solve_packed(solver, 1, b, x, results, orientation, stat, errmsg)
    if (present(result)) result = results(1)
  end subroutine

  subroutine solve_columns(solver, b, x, result, orientation, stat, errmsg)
    type(ferrule_solver), intent(in) :: solver
    NUMBER, intent(in) :: b(:, :)
    NUMBER, intent(inout) :: x(:, :)
    type(ferrule_result), intent(out), optional :: result(:)
    integer, intent(in), optional :: orientation
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical :: has_sizes

    has_sizes = size(b, 1) == solver%rows .and. all(shape(x) == shape(b))
    if (present(result)) has_sizes = has_sizes .and. size(result) == size(b, 2)
    if (.not. fits(solver, NUMBER_CODE, has_sizes, stat, errmsg)) return
    call solve_packed(solver, size(b, 2), b, x, result, orientation, stat, errmsg)
  end subroutine

  subroutine solve_packed(solver, columns, b, x, results, orientation, stat, errmsg)
    type(ferrule_solver), intent(in) :: solver
    integer, intent(in) :: columns
    NUMBER, intent(in) :: b(*)
    NUMBER, intent(inout) :: x(*)
    type(ferrule_result), intent(out), optional :: results(:)
    integer, intent(in), optional :: orientation
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_result) :: raw(columns)
    integer(c_int) :: system, status

    system = ferrule_plain
    if (present(orientation)) system = orientation
    status = c_solve_columns(solver%handle, system, host_memory, int(columns, c_int64_t), solver%rows, b, x, raw)
    call conclude(status, raw, results, stat, errmsg)
  end subroutine

#undef NUMBER
#undef NUMBER_CODE
